import pytest

from plansync.results.issues import category_of, severity_of


@pytest.mark.parametrize(
    ("text", "severity", "category"),
    [
        ("Deprecated API in use", "medium", "deprecation"),
        ("SQL injection in the search box", "high", "security"),
        ("Memory leak in the worker", "medium", "performance"),
        ("Missing required field: name", "medium", "validation"),
        ("Line too long", "low", "style"),
        ("Authentication failed", "high", "security"),
        ("Lint error in main.py", "low", "style"),
        ("The program has terrors", "medium", "other"),
    ],
)
def test_detection(text, severity, category):
    assert severity_of(text) == severity
    assert category_of(text) == category


def test_a_results_issues_are_normalised_and_explicit_values_win(project):
    warnings = ["Line too long", {"text": "SQL injection", "severity": "LOW"}]
    project.apply(1, warnings=warnings, suggested_fixes=["Wrap it"])
    stored = project.records()[0]["result"]
    assert stored["warnings"] == [
        {"text": "Line too long", "severity": "low", "category": "style"},
        {"text": "SQL injection", "severity": "low", "category": "security"},
    ]
    assert stored["suggested_fixes"] == [{"description": "Wrap it"}]
    assert "warning (low, security): SQL injection" in project.run("log")
