"""Articulatory features, and the channel that is built on them."""
