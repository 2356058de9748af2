"""Whatever can answer a prompt: a chat model, the embedded model, the host agent or a command."""
