"""The text that teaches an executor the loop."""

from plansync.blocks import Markers

MARKERS = Markers("<!-- plansync:instructions -->", "<!-- /plansync:instructions -->")

INSTRUCTIONS = """\
## Working on the plan

plansync keeps the plan true. Never tick a box, or edit STATE.md's metrics or the logs, by hand.

1. Take a task: `plansync next --claim YOUR_NAME`. It prints the task's ref, its text and any
   earlier failures and notes. Exit 3 means that none is ready: stop, and report the reason.
2. Do the task, and run its check. For other work that you discover, run
   `plansync add "its title" --after THE_REF`. `plansync done` and `skip` are for people.
3. Report what happened, also when it went wrong. Keep the quotes around `EOF` and around text.

```sh
plansync apply <<'EOF'
status: success  # or failure, or blocked; with those, add error: "what went wrong"
task_name: "THE_REF"
files_modified: ["src/login.py"]
verification: {command: "pytest -q", exit_code: 0, output_summary: "12 passed"}
evidence: |
  What you did, and how it meets the task.
EOF
```

   In PowerShell, write `@'` for the first line and `'@ | plansync apply` for the last. In any
   shell, you can also save the result in a file outside the project, and run `plansync apply FILE`.

4. Act on the answer. `next` or `retry`: go to step 1; a failed task comes back with its errors.
   `reorder`: go to step 1 too (name what blocks you with `blocked_by: ["its ref"]`).
   `escalate`: stop and tell a person. Refused (exit 1 or 3): correct the result and send it
   again. Queued (exit 75): it is safe; do not send it again.
5. When you commit, include the plan, STATE.md and the logs.
"""
