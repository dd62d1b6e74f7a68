"""The sentence-embedding model, run on the processor with onnxruntime."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from indexer.index.runtime import missing_runtime
from logs.errors import RecallError
from logs.paths import expanded

_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_MAX_TOKENS = 128
_MAX_CHARS = 1000
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"

_environment_lock = threading.Lock()


class ModelUnavailable(RecallError):
    """The embedding model cannot be fetched or loaded. Keyword search does without it."""


def folder_of(model: str) -> Path | None:
    """Return the folder that the `model` setting names, or None if it names a Hugging Face model."""
    folder = expanded("model", model)
    return folder if folder.is_absolute() else None


def locate(model: str, *, afresh: bool = False) -> tuple[str, str]:
    """Return the paths of a model's network and tokenizer.

    A Hugging Face model is downloaded if the cache lacks it or, with `afresh`, in place of the cache's copy.
    """
    if folder := folder_of(model):
        network = next((folder / name for name in _NETWORKS if (folder / name).is_file()), None)
        if network is None or not (folder / _TOKENIZER).is_file():
            raise ModelUnavailable(f"the model folder {folder} needs {_TOKENIZER} and one of {', '.join(_NETWORKS)}")
        return str(network), str(folder / _TOKENIZER)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def fetch(names: Sequence[str]) -> str:
        for name in () if afresh else names:
            if isinstance(cached := try_to_load_from_cache(model, name), str):
                return cached
        try:
            return hf_hub_download(model, names[0], force_download=afresh)
        except RemoteEntryNotFoundError:
            if len(names) == 1:
                raise
            return fetch(names[1:])

    try:
        return fetch(_NETWORKS), fetch([_TOKENIZER])
    except Exception as error:  # the hub's errors share no base class
        raise ModelUnavailable(f"cannot fetch the model {model}: {_first_line(error)}") from error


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


class Embedder:
    @_without_telemetry()
    def __init__(self, network: str, tokenizer: str) -> None:
        if cause := missing_runtime():
            raise ModelUnavailable(cause)
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        except Exception as error:  # both libraries raise plain exceptions
            raise ModelUnavailable(f"cannot load the model {network}: {_first_line(error)}") from error
        self._truncation = Truncation(_MAX_TOKENS)
        self._inputs = {given.name for given in self._session.get_inputs()}
        # Loading leaves 20 MB of freed memory, which glibc would keep for the life of every window.
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)

    def embed(self, text: str) -> NDArray[np.float32]:
        """Return a text's unit vector.

        Texts are embedded one at a time, because a quantised model's output depends on the rest of its batch.
        """
        encoding = self._tokenizer.encode(text[:_MAX_CHARS], padding=None, truncation=self._truncation)
        ids = np.array([encoding.ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        mean: NDArray[np.float32] = tokens.mean(axis=0)
        mean /= max(float(np.linalg.norm(mean)), 1e-9)
        return mean


def _first_line(error: Exception) -> str:
    return (str(error).strip().partition("\n")[0] or type(error).__name__)[:200]
