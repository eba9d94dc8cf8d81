"""Merging the values in a framework's files, such as a count or a status, each on its own."""

from plansync import frameworks
from plansync.frameworks.desk import with_values
from plansync.frameworks.framework import Field
from plansync.merge.conflicts import Versions


def with_values_agreed(path: str, texts: Versions[str]) -> Versions[str]:
    """All three versions with the merged values, so that only people's words can conflict."""
    framework = frameworks.owner_of(path)
    if all(map(framework.is_written_by_plansync, (texts.ours, texts.theirs))):
        return texts._replace(theirs=texts.ours)  # Both branches finished the same plan.

    by_name = [frameworks.fields_in(path, text) for text in texts]
    values: list[dict[Field, str]] = [{} for _ in texts]
    for name in by_name[0]:
        occurrences = [fields.get(name, []) for fields in by_name]
        if len(set(map(len, occurrences))) > 1:
            continue
        for fields in zip(*occurrences, strict=True):
            if (merged := _merged_value(*fields)) is not None:
                for version_values, field in zip(values, fields, strict=True):
                    version_values[field] = merged
    return Versions._make(map(with_values, texts, values))


def _merged_value(base: Field, ours: Field, theirs: Field) -> str | None:
    """The side that changed wins. If both did, the one that got further.

    Counts are not added, since both sides may have finished the same plan. `sync` recounts.
    """
    if ours.value in (base.value, theirs.value):
        return theirs.value
    if theirs.value == base.value:
        return ours.value
    if ours.rank is None or theirs.rank is None:
        return None
    _, further = max((ours.rank, ours.value), (theirs.rank, theirs.value))
    return further
