"""Word lists and pronunciation dictionaries."""
