"""Quality checks of a data directory: flags, corpus baselines and drop lists."""
