"""What a check costs while the model judges it."""

from datetime import timedelta

from bridge.checks.definitions import main_heartbeat
from bridge.checks.judge import ModelJudge
from bridge.config.current import CurrentConfig
from heartbeat.check import PROSE_ID
from heartbeat.judging.report import Question


class Savings:
    def __init__(self, current_config: CurrentConfig, judge: ModelJudge) -> None:
        self._current_config = current_config
        self._judge = judge

    def daily_tokens(self, prompt: str, values: str = "", interval: timedelta | None = None) -> int:
        """The prompt tokens of a day, if it is asked alone each time that it is due."""
        job = main_heartbeat(self._current_config.config)
        assert job.heartbeat
        tokens: int = self._judge.preview(job, [Question(PROSE_ID, prompt, values)], None)["tokens"]
        return round(tokens * timedelta(days=1) / max(job.heartbeat.every, interval or timedelta()))
