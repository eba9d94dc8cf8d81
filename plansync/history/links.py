"""Links from tasks and runs to feedback reports. One small file each, so that branches never collide."""

import json
from contextlib import suppress
from typing import NamedTuple

from plansync.plans.model import Identity
from plansync.storage import files
from plansync.storage.layout import Layout
from plansync.text import utf8


class Link(NamedTuple):
    report: str
    run_id: str | None
    plan: str | None
    task: Identity | None


def write(layout: Layout, link: Link) -> None:
    text = json.dumps({"format": 1, **link._asdict()}, ensure_ascii=False)
    layout.write(f"{layout.logs}/feedback/links/{files.unique()}.json", utf8(text + "\n"))


def read_all(layout: Layout) -> list[Link]:
    folder, found = f"{layout.logs}/feedback/links", []
    with suppress(OSError):
        for name in layout.names(folder):
            with suppress(ValueError, KeyError, TypeError):
                link = json.loads(layout.read(f"{folder}/{name}") or b"")
                found.append(
                    Link(
                        link["report"],
                        link["run_id"],
                        link["plan"],
                        link["task"] and Identity(*link["task"]),
                    )
                )
    return sorted(found, key=lambda link: link.report)
