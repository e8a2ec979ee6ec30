"""Cut long utterances and join short ones."""
