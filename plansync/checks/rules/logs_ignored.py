"""git does not ignore the records."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.text import shell_word

LOGS_IGNORED = Code("logs-ignored", Severity.WARNING)


def findings(comparison: Comparison) -> Iterator[Finding]:
    layout = comparison.layout
    if not comparison.versions.is_ignored(layout.executions):
        return
    show_rule = f"git check-ignore -v {shell_word(layout.executions)}/x"
    yield LOGS_IGNORED.at(
        ".gitignore",
        message=(
            f"git ignores {layout.executions}/, "
            "so records are not shared and branches cannot merge them."
        ),
        fix=f"add the line !/{layout.logs}/ to .gitignore; {show_rule} shows the rule",
    )
