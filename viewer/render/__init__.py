"""Plots and pictures, drawn once for the window and the command line."""
