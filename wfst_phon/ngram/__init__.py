"""N-gram language models: counting, smoothing, scoring, pruning and mixing."""
