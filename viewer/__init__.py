"""Groundglass: a chest-CT viewer with live texture features and a second opinion."""

__version__ = "0.1.0"

DISCLAIMER = "For research and teaching. Not a certified medical device."
