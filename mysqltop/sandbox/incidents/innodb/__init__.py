"""Trouble inside InnoDB: deadlocks, purge, redo, flushing, latches and queues."""
