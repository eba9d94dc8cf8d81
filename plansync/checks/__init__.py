"""The rules behind `plansync check`."""
