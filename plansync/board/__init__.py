"""`plansync board`: a local page for watching a run and reviewing it."""
