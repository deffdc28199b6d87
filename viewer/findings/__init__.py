"""Findings, undo, and their store."""
