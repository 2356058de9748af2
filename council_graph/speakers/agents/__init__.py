"""Installed coding agents as speakers. Each program has a file that says how to start it and read it."""
