"""Workflow runs: step responses, their judgement and the final report."""
