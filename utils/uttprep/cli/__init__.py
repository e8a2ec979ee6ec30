"""The command line: entry point, argument parser, config files and the options of run.sh."""
