"""Kaldi's rules for a data directory: checking them, and repairing violations."""
