"""The record format: one YAML document for each thing that happened, never edited."""

import re
import zlib
from datetime import datetime
from typing import Any

from plansync import yamlio
from plansync.errors import InvalidInput
from plansync.history import own_yaml
from plansync.history.rows import CLOSE, REOPEN, RESULTS, UNCLOSE, Row
from plansync.plans.model import Identity
from plansync.results.result import reason
from plansync.text import one_line, slug, utf8

FORMAT = 1
RESULT, STEP, RUN = "task-execution", "step-response", "workflow-execution"
LOG_TYPES = {REOPEN: "task-reopen", CLOSE: "plan-close", UNCLOSE: "plan-reopen"}
RUN_SUFFIX = ".run.yaml"  # Workflow records share the dated folders, and are told apart by name.

Record = dict[str, Any]

_CONFLICT_MARK = re.compile(rb"^(?:<{7}|={7}|>{7}|\|{7})(?: .*)?$", re.M)


def encode(record: Record) -> bytes:
    return utf8(yamlio.write(record))


def decode(document: bytes) -> Record:
    try:
        text = document.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput("It is not UTF-8.") from None
    if (record := own_yaml.read(text)) is None:
        tree = yamlio.read(text)
        record = None if tree.duplicates else yamlio.typed(tree.value)
    if not isinstance(record, dict) or not record.get("id") or not record.get("log_type"):
        raise InvalidInput("It has no id or log_type, or repeats a key.")
    if record.get("format") != FORMAT:
        raise InvalidInput(f"Its format is not {FORMAT}; a newer plansync may have written it.")
    return record


def documents(data: bytes) -> list[bytes]:
    """The records in a file: one, or several after a merge. Git may have converted the line endings."""
    data = data.replace(b"\r\n", b"\n")
    if b"\n---\n" not in data:
        return [data]
    return [part for part in re.split(rb"(?m)^(?=---\n)", data) if part.strip()]


def id_of(document: bytes) -> str:
    found = re.search(rb"^id: *[\"']?([\w-]+)", document, re.M)
    return found[1].decode() if found else f"unreadable-{zlib.crc32(document)}"


def union(*versions: bytes) -> bytes:
    """One file with every record of these, sorted by id. Two different texts of one id both stay."""
    distinct = {part for data in versions if data for part in documents(data)}
    if len(distinct) == 1:
        return distinct.pop()
    whole = {
        (b"" if part.startswith(b"---\n") else b"---\n") + part.rstrip(b"\n") + b"\n"
        for part in distinct
    }
    return b"".join(sorted(whole, key=lambda part: (id_of(part), part)))


def has_conflict_markers(data: bytes) -> bool:
    return b"<<<<<<<" in data and len(_CONFLICT_MARK.findall(data.replace(b"\r\n", b"\n"))) > 2


def is_task_record(name: str) -> bool:
    return name.endswith(".yaml") and not name.endswith(RUN_SUFFIX) and not name.startswith(".")


def file_name(record: Record) -> str:
    status, task = status_of(record), record.get("task")
    if not task:
        return f"{record['plan_id']}-{status}.yaml"
    number = (task["id"] or "").zfill(2) if (task["id"] or "").isdigit() else task["id"]
    return (
        f"{record['plan_id']}-task-{slug(number or task['title']) or task['key'][:6]}-{status}.yaml"
    )


def status_of(record: Record) -> str:
    if record["log_type"] == RESULT and record["result"]["status"] in RESULTS:
        return str(record["result"]["status"])
    return {log_type: status for status, log_type in LOG_TYPES.items()}[record["log_type"]]


def row_of(record: Record, file: str, document: bytes) -> Row:
    try:
        return _row(record, file, zlib.crc32(document))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InvalidInput(
            f"A field is missing or has the wrong type ({one_line(str(error), 60)})."
        ) from error


def _row(record: Record, file: str, checksum: int) -> Row:
    result, status = record.get("result") or {}, status_of(record)
    metadata = result.get("metadata") or {}
    duration_ms = metadata.get("duration_ms")
    datetime.fromisoformat(record["logged_at"]).timestamp()
    return Row(
        str(record["id"]),
        int(record["sequence"]),
        record["logged_at"],
        status,
        str(record["plan"]),
        str(record["plan_id"]),
        file,
        checksum,
        task=None if status in (CLOSE, UNCLOSE) else _identity(record["task"]),
        phase=_text(record.get("phase")),
        attempt=int(record.get("attempt") or 0),
        duration_ms=None if duration_ms is None else int(duration_ms),
        files=len(result.get("files_modified") or ()),
        executor=one_line(str(metadata.get("executor_id") or ""), 100) or None,
        result_id=_text(record.get("result_key")),
        digest=str(record.get("digest") or ""),
        reason="" if status == "success" else one_line(reason(result), 200),
        waits_for=tuple(
            (str(task["plan"]), _identity(task)) for task in record.get("waits_for") or ()
        ),
        steps=str(record.get("steps") or ""),
        after_summary=bool(record.get("after_summary")),
        adopted=bool(record.get("adopted")),
    )


def _text(value: Any) -> str | None:
    return None if value is None else str(value)


def _identity(task: dict[str, Any]) -> Identity:
    twin = str(task.get("twin") or "")
    if not re.fullmatch(r"(?:[0-9]{1,9}/[0-9]{1,9})?", twin) or not re.fullmatch(
        r"[0-9a-f]+", task["key"]
    ):
        raise ValueError("task")
    return Identity(
        task["key"], _text(task["id"]), str(task["title"])[:400], str(task.get("under") or ""), twin
    )
