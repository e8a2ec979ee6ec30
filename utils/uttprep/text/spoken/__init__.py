"""Verbalization: numbers, symbols, units and abbreviations to their spoken forms."""
