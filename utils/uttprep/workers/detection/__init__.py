"""The jobs of compute_vad, which apply the `vad` package to a data directory."""
