"""Learning a lexicon, and how its words vary, from transcribed speech."""
