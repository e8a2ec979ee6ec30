"""Looking at a run: flags, filters, the story of one utterance, and the HTML report."""
