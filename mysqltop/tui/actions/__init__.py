"""The dialogs around mysqltop.actions."""
