"""The commands. Each imports the library inside its body, to keep `--help` quick."""
