"""Look things up in what the user named with `--explore`. Nothing here writes there, or leaves it."""
