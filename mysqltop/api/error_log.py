"""An error log file's episodes, for plugins."""

from mysqltop.model.log_episodes import LogEpisode, read_log_episodes

__all__ = ["LogEpisode", "read_log_episodes"]
