"""Importers: a corpus in, a data directory out."""
