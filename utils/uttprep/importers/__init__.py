"""Import corpora: `formats/` has one module per format, and `registry.py` finds them."""
