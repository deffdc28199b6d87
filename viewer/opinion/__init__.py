"""Model files, their inputs and their verdicts."""
