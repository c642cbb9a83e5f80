"""The user's changes to what advisors say."""

from collections.abc import Mapping

from msgspec import Struct


class AdviceSettings(Struct, frozen=True):
    thresholds: Mapping[str, Mapping[str, float]] = {}
    """By advisor id, then by the threshold's name."""
    mute: frozenset[str] = frozenset()
    """Each is an advisor's id, or "id:key" for one of its findings."""
    servers: Mapping[str, "AdviceSettings"] = {}
    """By server name: what is added for that server alone."""
    file: str = "config"
    line: int | None = None
    """Where they were written, for the report of a misspelt name."""

    def for_server(self, name: str) -> "AdviceSettings":
        own = self.servers.get(name)
        if own is None:
            return self
        thresholds = {
            id: {**self.thresholds.get(id, {}), **own.thresholds.get(id, {})}
            for id in {*self.thresholds, *own.thresholds}
        }
        return AdviceSettings(thresholds, frozenset({*self.mute, *own.mute}))
