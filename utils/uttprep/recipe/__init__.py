"""The policy of run.sh: saved options, sets, and the record of its stages."""
