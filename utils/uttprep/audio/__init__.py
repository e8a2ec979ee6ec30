"""Decoding and encoding of audio samples."""
