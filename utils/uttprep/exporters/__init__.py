"""Export a data directory: `formats/` has one module per toolkit, and `registry.py` finds them."""
