"""Read-only inspection of a run: its stages and the history of an utterance."""
