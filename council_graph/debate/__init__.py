"""The rules of a debate, as pure code: no I/O and no LangGraph."""
