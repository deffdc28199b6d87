"""Running an ONNX network on this computer's processor."""

from pathlib import Path
from typing import Any


def onnx_session(network: bytes | Path, threads: int = 1) -> Any:
    """One thread by default: for a few rows at a time, a pool would only spin. 0 takes every core."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
