"""Joining two versions of a file in the log folder: the union of their records."""

from plansync.errors import InvalidInput
from plansync.history import records, summary
from plansync.history.days import day_in


def union(path: str, ours: bytes, theirs: bytes) -> bytes | None:
    """None if the file is not one of plansync's, or a version cannot be read."""
    name = path.rpartition("/")[2]
    if not ours or not theirs or ours == theirs:
        return ours or theirs
    if name.endswith(".yaml"):
        return records.union(ours, theirs)
    if name.endswith(".tar.gz"):
        from plansync.history import archive

        try:
            return archive.pack(archive.combine(*map(archive.unpack, sorted((ours, theirs)))))
        except InvalidInput:
            return None
    if day := day_in(name):
        rows, more = summary.parse(ours), summary.parse(theirs)
        return None if rows is None or more is None else summary.render(day, rows + more)
    from plansync.workflow.runs import Run

    run, other = Run.parse(ours), Run.parse(theirs)
    return run.plus(other.entries).render() if run and other else None
