"""The results that the benchmark applies."""


def title(number):
    return f"Add the `handler_{number}` endpoint and cover it with tests"


def result_text(number):
    return f"""\
status: success
task_name: "{title(number)}"
files_modified: [STATE.md, plansync.toml]
verification: {{command: pytest -q, exit_code: 0, output_summary: 12 passed}}
done_criteria_met: true
evidence: |
  Added the endpoint and its input checks.
  The new tests cover both error paths.
metadata: {{duration_ms: 28500, attempt: 1, executor_id: exec-7}}
"""
