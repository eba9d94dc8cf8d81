"""What `plansync init` adds to a project, and takes away again."""
