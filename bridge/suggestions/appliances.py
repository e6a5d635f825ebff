"""Keeps the thresholds of each appliance."""

from heartbeat.suggestions.appliance import Thresholds


class ApplianceFits:
    def thresholds_of(self, key: str) -> Thresholds:
        return Thresholds()

    async def refresh(self, keys: list[str]) -> None:
        pass
