"""Finding a repository and talking to git."""
