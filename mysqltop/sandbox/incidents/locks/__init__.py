"""Lock waits of every kind, and the variants that mislead."""
