"""Rules about the log folder: records are readable, and once committed they never change."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from plansync.checks.findings import Finding, finding, quoted, unstaged
from plansync.checks.scene import Scene
from plansync.checks.secrets import secret
from plansync.checks.structure import conflict_markers
from plansync.errors import InvalidInput
from plansync.history import records
from plansync.history.days import day_in


def findings(scene: Scene) -> Iterator[Finding]:
    versions, record_files = scene.versions, set(scene.record_files())
    held = cache(lambda day: _archived(versions.new(scene.layout.archive(day))))
    reported = set()
    for path in versions.changed_logs:
        old, new = versions.old(path), versions.new(path)
        is_archive = path.startswith(f"{scene.layout.logs}/archive/") and bool(
            day_in(path.rpartition("/")[2])
        )
        is_derived = path.startswith(
            (f"{scene.layout.logs}/summary/", f"{scene.layout.logs}/runs/")
        )
        if (path in record_files or is_derived) and (markers := conflict_markers(path, new, old)):
            reported.add(path)
            yield from markers
            continue
        if old and (path in record_files or is_archive):
            day = path.rpartition("/")[2][:10] if is_archive else path.split("/")[-2]
            yield from _edited(
                scene, path, day, _archived(old) if is_archive else _by_id(old), held(day)
            )
        if new is not None and (
            cause := _unreadable(scene, path, new, path in record_files, is_archive)
        ):
            reported.add(path)
            yield _bad_record(scene, path, cause)
        if new and old is None and not is_archive:
            yield from secret(scene.space.scrubber, path, new)
    for path, cause in scene.space.ledger.unreadable:
        # Damage that is only on disk is not part of a commit.
        if path not in reported and (
            not versions.staged or versions.new(path) == scene.layout.read(path)
        ):
            yield _bad_record(scene, path, cause)


def _bad_record(scene: Scene, path: str, cause: str) -> Finding:
    fix = (
        _restore(scene, path)
        if scene.versions.old(path)
        else f"move it out of {scene.layout.logs}/, and send the result through plansync apply"
    )
    return finding("bad-record", path, 1, scene.space.scrubber.text(cause), fix)


def _restore(scene: Scene, path: str) -> str:
    return f"git checkout {(scene.versions.base or '')[:12]} -- {quoted(path)}"


def _unreadable(
    scene: Scene, path: str, data: bytes, is_record: bool, is_archive: bool
) -> str | None:
    try:
        if is_archive:
            from plansync.history.archive import unpack

            unpack(data)
        for document in records.documents(data) if is_record else ():
            _ = (
                records.decode(document)
                if path.endswith(records.RUN_SUFFIX)
                else scene.row(path, document)
            )
    except InvalidInput as error:
        return str(error)
    return None


def _by_id(*files: bytes | None) -> dict[str, bytes]:
    parts = (part for data in files if data for part in records.documents(data))
    return {records.id_of(part): part for part in parts}


def _archived(packed: bytes | None) -> dict[str, bytes]:
    if packed:
        from plansync.history.archive import unpack

        with suppress(InvalidInput):
            return _by_id(
                *(data for name, data in unpack(packed).items() if name.endswith(".yaml"))
            )
    return {}


def _edited(
    scene: Scene, path: str, day: str, committed: dict[str, bytes], archived: dict[str, bytes]
) -> Iterator[Finding]:
    versions, layout = scene.versions, scene.layout
    present = archived | _by_id(versions.new(path) if path.endswith(".yaml") else None)
    if committed.keys() - present.keys():  # It may have been renamed, or unpacked.
        present = (
            _by_id(*(versions.new(other) for other in scene.record_files() if f"/{day}/" in other))
            | present
        )
    for record_id, document in committed.items():
        if record_id.startswith("unreadable-") or _says_the_same(document, present.get(record_id)):
            continue
        if (
            record_id not in present
            and versions.staged
            and record_id in _archived(layout.read(layout.archive(day)))
        ):
            yield unstaged(
                layout.archive(day),
                f"The removal of {day}'s records is staged, but its archive is not.",
            )
        else:
            how = "was changed" if record_id in present else "is gone, and in no archive"
            yield finding(
                "record-edited",
                path,
                1,
                f"The committed record {record_id} {how}.",
                _restore(scene, path),
            )
        return


def _says_the_same(old: bytes, new: bytes | None) -> bool:
    """A formatter may change white space and quotes. An unreadable record may be mended or removed."""
    if new is not None and old.removeprefix(b"---").split() == new.removeprefix(b"---").split():
        return True
    try:
        was = records.decode(old)
    except InvalidInput:
        return True
    with suppress(InvalidInput):
        return new is not None and records.decode(new) == was
    return False
