"""The sentence-embedding model, run on the processor with onnxruntime."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.index import network
from indexer.index.analysis import searchable_text
from indexer.index.mapped_model import MappedModel, find_copy
from indexer.index.runtime import missing_runtime
from indexer.index.tokens import ModelTokenizer
from logs.errors import RecallError
from logs.freed_memory import release_freed_memory
from logs.memory import Memory
from logs.paths import expanded
from logs.signature import file_signature

_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_THREADS = min(os.cpu_count() or 1, max((os.cpu_count() or 1) // 2, 2), 4)
"""Half of the cores, from two to four."""

log = logging.getLogger(__name__)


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
        found = next((folder / name for name in _NETWORKS if (folder / name).is_file()), None)
        if found is None or not (folder / _TOKENIZER).is_file():
            raise ModelUnavailable(f"the model folder {folder} needs {_TOKENIZER} and one of {', '.join(_NETWORKS)}")
        return str(found), str(folder / _TOKENIZER)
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


class Embedder:
    """Embeds memories and queries, for the leader. Any thread may use it."""

    def __init__(self, network_file: str, tokenizer_file: str) -> None:
        with _loading(network_file):
            self._session, self._tokenizer = network.load(network_file), ModelTokenizer(tokenizer_file)
            self.dimensions = len(_vector(self._session, self._tokenizer.of_text("probe")))
        release_freed_memory()

    def embed_query(self, query: str) -> NDArray[np.float32]:
        return _vector(self._session, self._tokenizer.of_text(query))

    def embed(self, memories: Iterable[Memory]) -> list[NDArray[np.float32]]:
        """Return each memory's unit vector.

        Each is embedded alone, because a quantised model's output depends on the rest of its batch.
        """
        tokens = [self._tokenizer.of_text(searchable_text(each), is_code=each.kind == "action") for each in memories]
        # The longest go first, so that the threads finish together.
        distinct = sorted(set(tokens), key=len, reverse=True)
        # The threads are new each time, and so take this one's low priority.
        with ThreadPoolExecutor(_THREADS, "embedding") as threads:
            vectors = dict(zip(distinct, threads.map(partial(_vector, self._session), distinct), strict=True))
        return [vectors[each] for each in tokens]


class QueryEmbedder:
    """Embeds queries when no leader does, with the store's copy of the model if there is one."""

    def __init__(self, models: Path) -> None:
        self._models = models
        self._loaded: tuple[object, Any, ModelTokenizer] | None = None

    def embed(self, network_file: str, tokenizer_file: str, query: str) -> NDArray[np.float32]:
        copy = find_copy(self._models, network_file)
        files = (network_file, copy, tokenizer_file, file_signature(tokenizer_file))
        if self._loaded is None or self._loaded[0] != files:
            self._loaded = None
            self._loaded = files, _query_session(network_file, copy), ModelTokenizer(tokenizer_file)
        _, session, tokenizer = self._loaded
        with _loading(tokenizer_file):
            tokens = tokenizer.of_query(query)
        return _vector(session, tokens)

    def unload(self) -> None:
        if self._loaded:
            self._loaded = None
            release_freed_memory()


def _query_session(network_file: str, copy: MappedModel | None) -> Any:
    if copy:
        try:
            with _loading(copy.network):
                return network.load_mapped(copy.network)
        except ModelUnavailable as error:
            log.warning("%s: loading the original", error)
    with _loading(network_file):
        session = network.load(network_file)
    release_freed_memory()
    return session


@contextmanager
def _loading(path: str) -> Iterator[None]:
    if cause := missing_runtime():
        raise ModelUnavailable(cause)
    try:
        yield
    except Exception as error:  # both libraries raise plain exceptions
        raise ModelUnavailable(f"cannot load the model {path}: {_first_line(error)}") from error


def _vector(session: Any, tokens: Sequence[int]) -> NDArray[np.float32]:
    ids = np.array([tokens], np.int64)
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    outputs = session.run(None, {given.name: feed[given.name] for given in session.get_inputs()})
    mean: NDArray[np.float32] = outputs[0][0].mean(axis=0)
    mean /= max(float(np.linalg.norm(mean)), 1e-9)
    return mean


def _first_line(error: Exception) -> str:
    return (str(error).strip().partition("\n")[0] or type(error).__name__)[:200]
