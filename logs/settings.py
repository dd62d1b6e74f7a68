"""Settings: the environment, then a project's `.local-recall.json`, then `config.toml`, then the default."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from logs.clients import CLIENTS, client_named
from logs.errors import BadInput
from logs.paths import check_path
from logs.spelling import folded, ignores_case, local_form
from logs.store import Store

PROJECT_FILE = ".local-recall.json"

# People write `inf` or a row of nines for "never", which would overflow a system call or the calendar.
_LONGEST_TIMEOUT_SECONDS, _LONGEST_AGE_SECONDS = 1e6, 1e9

Count = Annotated[int, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
Seconds = Annotated[float, Meta(gt=0)]


class Distill(Struct, frozen=True, forbid_unknown_fields=True):
    backend: Literal["off", "claude", "openai"] = "off"
    model: str = ""
    command: str = "claude"
    endpoint: str = ""
    api_key_env: str = ""
    daily_calls: Count = 20
    daily_tokens: Count = 200_000
    idle_minutes: Annotated[float, Meta(ge=0)] = 30
    timeout_seconds: Seconds = 120

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "timeout_seconds", min(self.timeout_seconds, _LONGEST_TIMEOUT_SECONDS))


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    model: str = "Xenova/all-MiniLM-L6-v2"
    embedder: Literal["on", "off"] = "on"
    log_level: Literal["debug", "info", "warn", "warning", "error"] = "info"
    clients: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    keep_days: Annotated[int, Meta(ge=0, le=36500)] = 0
    confine: bool = False
    redact: tuple[str, ...] = ()
    wait_seconds: Seconds = 10
    buffer_seconds: Seconds = 300
    consolidate_minutes: Annotated[float, Meta(ge=0)] = 60
    memory_dir: str = "local-recall"
    episodic_enabled: bool = True
    episodic_max_tokens: Count = 600
    episodic_min_similarity: Share = 0.5
    thinking_enabled: bool = True
    thinking_max_tokens: Count = 300
    thinking_min_similarity: Share = 0.7
    max_context: Count = 3
    distill: Distill = field(default_factory=Distill)

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "buffer_seconds", min(self.buffer_seconds, _LONGEST_AGE_SECONDS))

    def reads(self, client: str) -> bool:
        """Tell whether a client's transcripts are read. Without a `clients` setting, all are."""
        return self.clients is None or client in map(client_named, self.clients)


class _ProjectHooks(Struct, rename="camel"):
    max_context_memories: Count | None = None


class _ProjectFile(Struct, rename="camel"):
    """All that a repository may set. Other keys belong to the TypeScript local-recall, and are ignored."""

    record: bool | None = None
    confine: bool = False
    memory_dir: str | None = None
    episodic_enabled: bool | None = None
    episodic_max_tokens: Count | None = None
    episodic_min_similarity: Share | None = None
    thinking_enabled: bool | None = None
    thinking_max_tokens: Count | None = None
    thinking_min_similarity: Share | None = None
    hooks: _ProjectHooks = field(default_factory=_ProjectHooks)


_PATH_SETTINGS = ("exclude", "include", "memory_dir", "model", "command")
_HOOK_SETTINGS = [
    f"{kind}_{name}" for kind in ("episodic", "thinking") for name in ("enabled", "max_tokens", "min_similarity")
]
_VARIABLES = {
    f"LOCAL_RECALL_{name.upper()}": name for name in ("embedder", "log_level", "max_context", *_HOOK_SETTINGS)
}


def load_settings(store: Store, project: str | None = None) -> Settings:
    settings = _read_config(store.config)
    if project is not None:
        settings = _narrowed(settings, project)
    for variable, name in _VARIABLES.items():
        if value := os.environ.get(variable, "").strip():
            try:
                parsed = msgspec.convert({name: value.lower()}, Settings, strict=False)
            except msgspec.ValidationError as error:
                raise BadInput(f"{variable}={value!r}: {_without_place(error)}") from error
            settings = msgspec.structs.replace(settings, **{name: getattr(parsed, name)})
    if folder := os.environ.get("LOCAL_RECALL_DIR"):
        check_path("LOCAL_RECALL_DIR", folder)
        settings = msgspec.structs.replace(settings, memory_dir=folder)
    return settings


def why_excluded(settings: Settings, project: str) -> str | None:
    """Return the setting in `config.toml` that leaves a project out, if any."""
    if pattern := _first_match(settings.exclude, project):
        return f"it matches {pattern!r} under `exclude` in config.toml"
    if settings.include and not _first_match(settings.include, project):
        return "it is not listed under `include` in config.toml"
    return None


def record_setting(project: str) -> bool | None:
    """Return `record` in the project's own file, or None if it is not set. Raises if the file cannot be read."""
    return _read_project_file(project).record


def _first_match(patterns: tuple[str, ...], project: str) -> str | None:
    """Return the first pattern that covers a folder.

    A pattern covers the folders that it names and all below them. A relative one matches at any depth. Case counts
    only where it does on the folder's volume.
    """
    spelled = folded if patterns and ignores_case(project) else str
    for pattern in patterns:
        glob = local_form(os.path.expanduser(pattern))
        glob = os.path.realpath(glob) if os.path.isabs(glob) else f"*{os.sep}{os.path.normpath(glob)}"
        glob = spelled(glob).rstrip(os.sep)
        if fnmatchcase(spelled(project) + os.sep, f"{glob}{os.sep}*"):
            return pattern
    return None


def _read_config(path: Path) -> Settings:
    if (text := _read_text(path)) is None:
        return Settings()
    try:
        settings = msgspec.toml.decode(text, type=Settings)
        _check_values(settings)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path}: {error}".replace("$.", "")) from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
    return settings


def _check_values(section: Settings | Distill) -> None:
    """Refuse values that have the right type, but would fail wherever they are used."""
    for name, given in msgspec.structs.asdict(section).items():
        for value in given if isinstance(given, tuple) else (given,):
            if name == "redact":
                _check_pattern(value)
            elif name == "clients" and value is not None:
                _check_client(value)
            elif name in _PATH_SETTINGS:
                check_path(f"`{name}`", value)
            elif isinstance(value, str) and "\0" in value:
                raise BadInput(f"`{name}` has a NUL character in it")
            elif isinstance(value, Distill):
                _check_values(value)


def _check_client(name: str) -> None:
    if client_named(name) not in CLIENTS:
        raise BadInput(f"{name[:60]!r} under `clients` is not a client: use {', '.join(CLIENTS)}")


def _check_pattern(pattern: str) -> None:
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"the `redact` pattern {pattern!r} is invalid: {error}") from error
    if compiled.match(""):
        raise BadInput(f"the `redact` pattern {pattern!r} matches empty text")


def _read_project_file(project: str) -> _ProjectFile:
    path = Path(project, PROJECT_FILE)
    try:
        return msgspec.json.decode((_read_text(path) or "").strip() or "{}", type=_ProjectFile, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path}: {error}".replace("$.", "")) from error


def _narrowed(settings: Settings, project: str) -> Settings:
    file = _read_project_file(project)
    changes: dict[str, Any] = {name: getattr(file, name) for name in (*_HOOK_SETTINGS, "memory_dir")}
    changes |= {"max_context": file.hooks.max_context_memories, "confine": file.confine or None}
    if file.memory_dir:
        setting = f"{Path(project, PROJECT_FILE)}: memoryDir"
        check_path(setting, file.memory_dir)
        if not Path(os.path.realpath(Path(project, file.memory_dir))).is_relative_to(project):
            raise BadInput(f"{setting} must be inside the project")
    return msgspec.structs.replace(settings, **{k: v for k, v in changes.items() if v is not None})


def _read_text(path: Path) -> str | None:
    if not os.path.isfile(path):
        return None
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error


def _without_place(error: msgspec.ValidationError) -> str:
    return str(error).partition(" - at ")[0].replace(", got `str`", "")
