"""Turn the files in `prompts/` and the state of a debate into what a model reads."""
