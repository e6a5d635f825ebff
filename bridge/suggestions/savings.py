"""The prompt tokens of a day that the model needs for what a rule could do, if it is asked whenever that is due."""

from collections.abc import Sequence
from datetime import timedelta

from bridge.checks.definitions import main_heartbeat
from bridge.checks.judge import ModelJudge
from bridge.config.current import CurrentConfig
from heartbeat.check import PROSE_ID, Check
from heartbeat.judging.report import Question


class Savings:
    def __init__(self, current_config: CurrentConfig, judge: ModelJudge) -> None:
        self._current_config = current_config
        self._judge = judge

    def share_of_a_line(self, lines: Sequence[str]) -> int:
        """The lines of prose share one prompt."""
        return self._daily(Question(PROSE_ID, "\n".join(lines))) // len(lines) if lines else 0

    def of_check(self, check: Check) -> int:
        values = "\n".join(f"{name} = 0" for name in check.watch)
        return self._daily(Question(check.id, check.prompt or "", values, check.name), check.interval)

    def _daily(self, question: Question, interval: timedelta | None = None) -> int:
        job = main_heartbeat(self._current_config.config)
        assert job.heartbeat
        tokens: int = self._judge.preview(job, [question], None)["tokens"]
        return round(tokens * timedelta(days=1) / max(job.heartbeat.every, interval or timedelta()))
