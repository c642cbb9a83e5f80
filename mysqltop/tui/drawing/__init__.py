"""Pure functions from figures to lines of text. Nothing here knows of Textual."""
