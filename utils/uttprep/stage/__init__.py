"""The guarantees of every stage. A stage script obtains them by calling `run_stage`."""
