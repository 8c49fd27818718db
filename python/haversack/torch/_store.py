"""Keeps what fitting found beside Inductor's cache, for later processes."""

import contextlib
import hashlib
import json
import tempfile
from pathlib import Path
from typing import Any

import torch

from ._private import compiler


def digest(*parts: object) -> str:
    return hashlib.sha256(repr((compiler.REVISION, torch.__version__, parts)).encode()).hexdigest()


def _path(key: str) -> Path | None:
    folder = compiler.cache_folder()
    return folder and folder / "haversack" / f"{key}.json"


def read(key: str) -> Any:
    """What was written under `key`, or None. As with any cache, a lost entry costs only time."""
    with contextlib.suppress(OSError, ValueError):
        return (path := _path(key)) and json.loads(path.read_text())
    return None


def write(key: str, value: Any) -> None:
    if path := _path(key):
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            # Ranks may share the folder, so a file appears whole or not at all.
            with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
                file.write(json.dumps(value))
            Path(file.name).replace(path)
