"""Whether a retained message is news. MQTT gives it no time, so only what was heard live can say."""

from heartbeat.values.watch import Source


class HeardLive(set[Source]):
    """The sources that were heard live, with no gap since. Clear it when the connection is lost."""

    def is_news(self, source: Source, *, repeats: bool) -> bool:
        """Of a retained message for a source with a known value. `repeats` says that it brings that value again."""
        return not repeats and source not in self
