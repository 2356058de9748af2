"""A result, laid out for people."""
