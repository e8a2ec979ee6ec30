"""Text normalisation and tokenization."""
