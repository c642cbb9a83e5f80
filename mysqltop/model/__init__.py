"""Pure: readings in, typed figures out. Differences between server versions end here."""
