"""The state machine, its state, and its nodes."""
