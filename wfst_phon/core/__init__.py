"""Symbols, packed batches, errors, files and the parallel map."""
