"""Syllabification: models that insert boundaries into strings of phones."""
