"""Adapters for whatever can answer: a chat model, the embedded model, the host, a command or an agent."""
