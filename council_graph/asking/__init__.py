"""From a prompt to a checked reply: repair, retry and usage, above every speaker."""
