"""Atomic writes, locks and text decoding."""
