"""Grapheme-to-phoneme conversion, built from the aligner, n-gram models and the cascade."""
