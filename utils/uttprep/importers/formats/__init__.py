"""One module per input format. Each defines `FORMAT`; see `importers/registry.py`."""
