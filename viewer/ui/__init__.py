"""Widgets and their controllers."""
