"""Plans: text in, tasks and edits out."""
