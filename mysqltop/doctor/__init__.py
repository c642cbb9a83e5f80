"""What an account can and cannot see on a server, and what fixes that."""
