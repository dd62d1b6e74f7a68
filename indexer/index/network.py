"""Loads a model's network into ONNX Runtime, which runs it on one processor core for each caller."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"

_environment_lock = threading.Lock()


def load(path: str) -> Any:
    """Return a session that has its own copy of the weights, in the order that is fastest for long texts."""
    with _without_telemetry():
        return _session(path, _options())


def load_mapped(path: str) -> Any:
    """Return a session for a network that `save_for_mapping` wrote. All processes share its weights."""
    with _without_telemetry():
        import onnxruntime

        options = _options()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        return _session(path, options)


def save_for_mapping(path: str, target: str, weights_name: str) -> None:
    """Write a network, already optimised, to `target`, and its weights to a file of their own beside it."""
    with _without_telemetry():
        import onnxruntime

        options = _options()
        # The one higher level depends on the processor, and a store can be moved to another.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = target
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", weights_name)
        options.add_session_config_entry("session.optimized_model_external_initializers_min_size_in_bytes", "16384")
        options.add_session_config_entry("session.disable_prepacking", "1")
        _session(path, options)


def _options() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return options


def _session(path: str, options: Any) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """Set the variable that ONNX Runtime reads as it starts, and then restore it, since the process may not be ours."""
    with _environment_lock:
        before = os.environ.get(_NO_TELEMETRY)
        os.environ[_NO_TELEMETRY] = "1"
        try:
            yield
        finally:
            if before is None:
                del os.environ[_NO_TELEMETRY]
            else:
                os.environ[_NO_TELEMETRY] = before
