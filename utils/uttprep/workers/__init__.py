"""The job-bound part of each stage: its tasks, its worker, and the assembly of its tables."""
