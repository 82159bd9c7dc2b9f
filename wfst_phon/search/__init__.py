"""Searches over plain arrays. Nothing here knows a model."""
