"""A call as a conversation: repair, retry and usage, once for every speaker."""
