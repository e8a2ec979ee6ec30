"""One script per stage: a data directory in, a data directory out."""
