"""Cohorts, ReliefF, folds and metrics: how models are made."""
