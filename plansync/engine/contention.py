"""The log of lock waits and edit conflicts."""

import json
import os
from contextlib import suppress
from typing import Any

from plansync.engine.workspace import Workspace
from plansync.storage import files

_MAX_BYTES = 1024 * 1024


def _path(space: Workspace) -> str:
    return f"{space.layout.private}/conflicts.jsonl"


def note(space: Workspace, kind: str, file: str, waited: float = 0) -> None:
    """`kind` is `lock-wait`, `lock-timeout` or `conflict`. The log is an aid, so it never fails a command."""
    entry = {
        "at": space.now().isoformat(),
        "type": kind,
        "file": file,
        "waited_ms": round(waited * 1000),
        "pid": os.getpid(),
    }
    with suppress(OSError):
        files.append(_path(space), json.dumps(entry).encode() + b"\n")
        if os.path.getsize(_path(space)) > _MAX_BYTES:
            files.write(
                _path(space),
                (files.read(_path(space)) or b"")[-_MAX_BYTES // 2 :],
                space.layout.scratch,
            )


def entries(space: Workspace) -> list[dict[str, Any]]:
    found = []
    for line in reversed((files.read(_path(space)) or b"").splitlines()):
        with suppress(ValueError):
            if isinstance(entry := json.loads(line), dict):
                found.append(entry)
    return found
