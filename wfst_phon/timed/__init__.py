"""Aligning annotations that have times."""
