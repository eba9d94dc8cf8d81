- id: plansync-check
  name: plansync check
  description: Refuse a commit whose plans and records disagree.
  entry: plansync check --auto
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
