"""What to ask a server. A source is sampled once a topic in model/ names it."""
