"""The steps of validation that results and responses share."""

from collections.abc import Callable

from plansync.errors import InvalidInput
from plansync.results.checked import Checked
from plansync.results.document import Document
from plansync.results.fields import Group, is_blank
from plansync.results.load import load
from plansync.results.problems import MAX_REPORTED, Problems
from plansync.scrub import Scrubber
from plansync.text import JsonObject

# Checks what spans several fields, and returns the data in the form that is kept.
Rules = Callable[[JsonObject, Problems], JsonObject]


def validate(
    document: Document, scrubber: Scrubber, table: Group, rules: Rules, reshape: Rules | None = None
) -> Checked:
    """`reshape` sees the fields before `table` reads them, and `rules` afterwards."""
    if document.problem:
        return Checked({}, [], [document.problem])
    try:
        loaded = load(document)
    except InvalidInput as error:
        line = error.note.line or document.line
        return Checked({}, [], [error.note._replace(line=line)], objection=document.objection)

    problems = Problems(loaded.tree, document.line, scrubber)
    fields = loaded.tree.value
    if reshape:
        fields = reshape(fields, problems)
    data = table.read(fields, (), problems) or {}
    _check_required(table, data, problems)
    data = rules(data, problems)
    warnings = loaded.repairs[:MAX_REPORTED] + problems.warnings
    return Checked(data, warnings, problems.errors, problems.line_of, loaded.objection)


def _check_required(table: Group, data: JsonObject, problems: Problems) -> None:
    for field in table.fields:
        if not field.fix_if_missing:
            continue
        # A field that was given but could not be read has its error already.
        if is_blank(data.get(field.name)) and not problems.has_error_under(field.keys):
            message = "{field} is missing."
            problems.error("missing-field", (field.name,), message, field.fix_if_missing)
