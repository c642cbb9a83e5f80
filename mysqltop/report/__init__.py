"""Write an incident review from a recording or from logs."""
