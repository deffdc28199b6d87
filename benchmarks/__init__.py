"""Measurements of speed and accuracy, each beside its peer. Run as `python -m benchmarks`."""
