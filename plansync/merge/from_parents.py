"""Merging the log folder again, from the parent commits. Nothing here writes.

Records look alike, so git may pair one that was archived with a new one, as if it was renamed. It
then mixes their lines, or moves a new record to another day. Here, no file is ever renamed.
"""

from collections.abc import Iterator

from plansync.git import parents
from plansync.git.parents import Parents
from plansync.git.repository import Repository
from plansync.history import documents
from plansync.merge import logs
from plansync.merge.conflicts import Versions
from plansync.merge.leftovers import Mend
from plansync.storage.layout import Layout

Content = bytes | None


def mended_logs(layout: Layout) -> list[Mend]:
    repository = Repository.around(layout.root)
    if repository is None:
        return []
    merging = parents.after_stopping(repository) or _merge_with_markers(repository, layout)
    if merging is None:
        return []
    paths = _paths_in_doubt(repository, layout, merging)
    by_commit = [
        repository.blobs(
            [f"{commit}:{repository.prefix}{path}" if commit else "" for path in paths]
        )
        for commit in merging
    ]
    merged = {
        path: _merged(path, Versions(base, ours, theirs))
        for path, base, ours, theirs in zip(paths, *by_commit, strict=True)
    }
    known_ids = {
        documents.id_of(document)
        for versions in by_commit
        for path, data in zip(paths, versions, strict=True)
        if data and path.endswith(".yaml")
        for document in documents.split(data)
    }
    return list(_mends(layout, merged, known_ids))


def _merge_with_markers(repository: Repository, layout: Layout) -> Parents | None:
    """The last commit's parents, if it is a merge that was committed with markers in the logs."""
    merging = parents.of_last_commit(repository)
    if merging is None:
        return None
    changed = repository.changes_between(merging.ours, "HEAD")
    records = [path for path in changed if path.startswith(f"{layout.executions}/")]
    if any(documents.has_conflict_markers(layout.read(path) or b"") for path in records):
        return merging
    return None


def _paths_in_doubt(repository: Repository, layout: Layout, merging: Parents) -> list[str]:
    paths = {
        *repository.changes_between(merging.base, merging.theirs),
        *repository.changes(merging.ours, staged=False),
        *repository.files("--unmerged", under=[layout.logs]),
    }
    folders = (layout.executions, layout.archives, layout.summaries, layout.runs, layout.rejected)
    return sorted(path for path in paths if path.startswith(tuple(f"{name}/" for name in folders)))


def _merged(path: str, versions: Versions[Content]) -> Content:
    base, ours, theirs = versions
    if ours == theirs or theirs == base:
        return ours
    if ours == base:
        return theirs
    return logs.union(path, ours or b"", theirs or b"") or ours


def _mends(layout: Layout, merged: dict[str, Content], known_ids: set[str]) -> Iterator[Mend]:
    for path, wanted in merged.items():
        on_disk = layout.read(path)
        if path.endswith(".yaml"):
            after = _with_later_records(wanted, on_disk, known_ids)
        elif on_disk and not documents.has_conflict_markers(on_disk):
            after = logs.union(path, wanted or b"", on_disk) if path.endswith(".gz") else on_disk
        else:
            after = wanted
        if _with_plain_endings(after) != _with_plain_endings(on_disk):
            yield Mend(path, on_disk, after or wanted)


def _with_later_records(wanted: Content, on_disk: Content, known_ids: set[str]) -> Content:
    """What neither parent has was written since, and stays."""
    if not on_disk or documents.has_conflict_markers(on_disk):
        return wanted
    later = [text for text in documents.split(on_disk) if documents.id_of(text) not in known_ids]
    return documents.union(wanted or b"", *later) if later else wanted


def _with_plain_endings(data: Content) -> Content:
    return data and data.replace(b"\r\n", b"\n")
