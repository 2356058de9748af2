"""Start, reopen, drive and keep a run: the store and the journal."""
