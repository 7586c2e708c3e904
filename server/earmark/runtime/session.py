"""ONNX Runtime sessions that stay on the device they were given."""

import ctypes
import sys
from collections.abc import Mapping
from typing import Literal, TypeAlias

import onnxruntime as ort

from earmark.errors import DeviceError

Device = Literal["cpu", "cuda"]
Session: TypeAlias = ort.InferenceSession

_CUDA = "CUDAExecutionProvider"


def open_session(
    model: bytes, device: Device = "cpu", sizes: Mapping[str, int] | None = None
) -> Session:
    """Open a single-threaded session: one process uses one core, and replicas use more.

    `sizes` fixes every named axis. On CUDA the session is then captured as a CUDA graph.
    """
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    for axis, size in (sizes or {}).items():
        options.add_free_dimension_override_by_name(axis, size)
    if device == "cpu":
        return Session(model, options, providers=["CPUExecutionProvider"], enable_fallback=False)

    require_cuda()
    ort.preload_dlls()
    # TF32 would let a score depend on the size of its batch.
    cuda = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
    if sizes:
        cuda["enable_cuda_graph"] = "1"
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [(_CUDA, cuda)]
    try:
        session = Session(model, options, providers=providers, enable_fallback=False)
    except Exception as error:
        raise DeviceError(f"the CUDA provider failed to start: {error}") from error
    if _CUDA not in session.get_providers():
        raise DeviceError("the CUDA libraries did not load; install Earmark's `cuda` extra")
    return session


def require_cuda() -> None:
    """Fail early and quietly on a machine without a card, where ONNX Runtime logs at length."""
    if _CUDA not in ort.get_available_providers():
        raise DeviceError("this build of ONNX Runtime has no CUDA provider")
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError as error:
        raise DeviceError("no NVIDIA driver was found") from error
    if driver.cuInit(0) != 0:
        raise DeviceError("the NVIDIA driver found no usable GPU")
