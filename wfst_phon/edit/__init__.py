"""Edit models: training, weights, alignments and compilation."""
