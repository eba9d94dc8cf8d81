"""Running every rule of `check`."""

from plansync.checks.comparison import Comparison
from plansync.checks.findings import PARTIAL_COMMIT, Finding, Severity
from plansync.checks.rules import RULES
from plansync.checks.versions import Versions
from plansync.engine.workspace import Workspace


def check(workspace: Workspace, *, staged: bool, since: str | None, strict: bool) -> list[Finding]:
    versions = Versions(workspace.layout, staged=staged, since=since)
    if not staged:
        workspace.snapshot_with_plans_or_logs()  # Stop if this is the wrong folder.
        workspace.history.reread()
    comparison = Comparison(workspace, versions, is_strict=strict)

    findings: list[Finding] = []
    for rule in RULES:
        findings += rule(comparison)
    findings = _without_repeats(findings)
    if strict:
        findings = [finding._replace(severity=Severity.ERROR.value) for finding in findings]
    return sorted(findings, key=_errors_first)


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """Several rules may miss one unstaged file, each in its own words. The last one's stay."""
    distinct = {}
    for finding in findings:
        if finding.code == PARTIAL_COMMIT.name:
            distinct[finding._replace(message="", fix="")] = finding
        else:
            distinct[finding] = finding
    return list(distinct.values())


def _errors_first(finding: Finding) -> tuple[bool, str, int, str]:
    is_warning = finding.severity != Severity.ERROR
    return is_warning, finding.file, finding.line, finding.code
