"""Naming the word behind an observed pronunciation."""
