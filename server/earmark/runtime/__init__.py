"""Runs ONNX models. The only package that imports ONNX Runtime."""

import os

# Read when ONNX Runtime loads; its API switch comes too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
