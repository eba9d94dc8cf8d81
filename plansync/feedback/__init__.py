"""Feedback reports: an agent's whole conversation, with secrets removed."""
