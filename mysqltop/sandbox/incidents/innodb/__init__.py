"""Trouble inside InnoDB: deadlocks, purge, redo, the page cleaner, semaphores and queues."""
