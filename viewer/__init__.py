"""Groundglass: a chest-CT viewer with live texture features and a second opinion."""

import os

# Read once, when ONNX Runtime loads. Without it, it sends usage reports to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.3.0"

DISCLAIMER = "For research and teaching. Not a certified medical device."
