"""Removal of silence, and time mapping between trimmed and original audio."""
