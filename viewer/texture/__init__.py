"""Recipes and the 34 texture features."""
