"""One module per output format. Each defines `FORMAT`; see `exporters/registry.py`."""
