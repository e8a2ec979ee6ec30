"""The job mechanism: tasks run in this process, in local processes or on a cluster."""
