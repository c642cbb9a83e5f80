"""Pure: readings in, typed values out. Differences between server versions end here."""
