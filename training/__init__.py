"""Rebuilds the shipped nodule network and feature tables from the public cohorts."""
