"""The bridge to pynini and OpenFst."""
