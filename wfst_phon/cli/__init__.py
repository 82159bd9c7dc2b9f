"""Thin commands. They import the library inside their bodies, to keep `--help` quick."""
