"""Pure functions from values to lines of text. Nothing here knows of Textual."""
