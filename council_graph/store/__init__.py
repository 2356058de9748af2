"""Runs on disk, and the journal."""
