"""What the user asks of a server by a key."""
