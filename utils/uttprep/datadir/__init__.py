"""Kaldi data directories: their tables, and the operations on whole directories."""
