"""Forced alignment: acoustic models, their training, and the search that they share."""
