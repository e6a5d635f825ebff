"""The checks in service. It runs the engine as values arrive and as time passes, and commits what comes of it."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from bridge.config.current import CurrentConfig
from bridge.config.job import Job, reads_given
from bridge.intake.intake import Intake, Wants
from bridge.jobs.registry import Jobs
from bridge.notify.notifier import Notifier
from bridge.operations.table import RequestError
from bridge.runs.active import Action, ActiveRun, Outcome
from bridge.runs.runner import Runner
from bridge.store.checks import CheckStore
from bridge.store.database import Database
from bridge.util.signals import Signal
from cron.clock import Alarm, Clock
from cron.run import Result
from cron.text import did_you_mean
from heartbeat.check import Check, history_needed
from heartbeat.check_values import alert_facts
from heartbeat.events import AlertFacts, Finding, RunJob, decide
from heartbeat.rule_runner import RuleRunner, Update
from heartbeat.state import CheckState
from heartbeat.telling import Mute, release_all
from heartbeat.transition import Input
from heartbeat.values.change import Change
from heartbeat.values.reading import Source

# A timer that ran out while the bridge was stopped waits for the retained messages, which may say otherwise.
FIRST_TICK_DELAY = timedelta(seconds=1)


@dataclass
class CheckRegistry:
    clock: Clock
    database: Database
    current_config: CurrentConfig
    runner: Runner
    notifier: Notifier
    jobs: Jobs
    store: CheckStore
    intake: Intake

    def __post_init__(self) -> None:
        self._rules = RuleRunner(self.intake.values)
        self._alarm = Alarm(self.clock)
        self._heartbeats: Mapping[str, Job] = {}
        self._complete = False
        self._pending: list[Update] = []
        self._own_prefix = f"{self.current_config.config.mqtt.base_topic}/"
        self._running = False
        self.changed: Signal[[str]] = Signal()
        """The check with this id is new, changed or gone."""
        self.mute_changed: Signal[[]] = Signal()
        self.saving: Signal[[Update]] = Signal()
        """Inside the transaction."""

    @property
    def checks(self) -> Mapping[str, Check]:
        return self._rules.checks

    @property
    def owners_checks(self) -> list[Check]:
        return [check for check in self.checks.values() if not check.is_fallback]

    @property
    def states(self) -> Mapping[str, CheckState]:
        return self._rules.states

    @property
    def mute(self) -> Mute | None:
        return self._rules.mute

    def of(self, job_id: str) -> list[Check]:
        return [check for check in self.checks.values() if check.job == job_id]

    def job_of(self, check: Check) -> Job:
        return self._heartbeats[check.job]

    def require(self, check_id: str) -> Check:
        if check_id not in self.checks:
            raise RequestError(f"there is no check '{check_id[:80]}'{did_you_mean(check_id, self.checks)}", "not_found")
        return self.checks[check_id]

    def load(self) -> None:
        self.store.load()
        self.intake.saver.became_due.connect(self._flush_soon)
        self._rules.mute = self.store.mute
        self.intake.clock_stepped.connect(lambda step: self._queue(self._rules.step_clock(step, self.intake.now())))

    def define(self, checks: list[Check], heartbeats: Mapping[str, Job], *, complete: bool) -> None:
        """Puts these in service. Unless they are `complete`, the states of others stay: a typo may hide a check."""
        for check_id in self.checks.keys() - {check.id for check in checks}:
            self._queue(self._rules.apply(check_id, release_all, self.intake.now()))
        self.flush()
        self._heartbeats = heartbeats
        self._complete = complete
        before = set(self.checks)
        self._rules.define((), {}, self.intake.now())  # so that no old check sees the new watches
        watches = [watch for check in checks for watch in check.watch.values()]
        urgent = [watch for check in checks if check.priority == "urgent" for watch in check.watch.values()]
        self.intake.forgets_unwanted = complete
        self.intake.want("checks", Wants(watches, history_needed(checks), urgent))
        self._queue(self._rules.define(checks, self.store.states, self.intake.now()))
        self.flush()
        for check_id in [*sorted(before - self.checks.keys()), *self.checks]:
            self.changed.emit(check_id)
        if self._running:
            self._wake_all(timedelta())

    def forget(self, check_id: str) -> None:
        """Drops the state of a check that was removed on purpose, so that a new one of the same id starts afresh."""
        if check_id in self.store.states and check_id not in self.checks:
            self.store.delete(check_id)

    def forget_removed(self) -> None:
        """Drops the states of checks that are gone. Not right after an edit: an editor takes a file away briefly."""
        for check_id in self.store.states.keys() - self.checks.keys() if self._complete else ():
            self.store.delete(check_id)

    def start(self) -> None:
        self.forget_removed()
        readings = self.intake.values.readings.values()
        times = [*(reading.received for reading in readings), *(state.since for state in self.states.values())]
        now = self.intake.now()
        if (ahead := max(times, default=now) - now) > FIRST_TICK_DELAY:  # the clock was set back during the stop
            self.intake.note_step_while_stopped(-ahead)
        self._running = True
        self._wake_all(FIRST_TICK_DELAY)

    def stop(self) -> None:
        self._running = False

    async def run(self) -> None:
        while True:
            self._queue(self._rules.take_wakes(self.intake.now()))
            self.flush()
            await self._alarm.wait(self._rules.next_wake)

    def apply(self, check_id: str, input: Input) -> None:
        """Gives a check an input, and commits its state. What it has to tell is a run of its own."""
        self._queue(self._rules.apply(check_id, input, self.intake.now()))
        self.flush()

    def set_mute(self, mute: Mute | None) -> None:
        self._queue(self._rules.set_mute(mute, self.intake.now()))
        self._alarm.ring()
        self.flush()

    def apply_in_run(self, inputs: Iterable[tuple[str, Input]]) -> list[Finding]:
        """Gives checks their inputs in a run that is ending, and returns the findings for that run's decision."""
        self.flush()
        now = self.intake.now()
        updates = [update for check_id, input in inputs for update in self._rules.apply(check_id, input, now)]
        self._save(updates)
        self._alarm.ring()
        return [finding for update in updates for finding in self._findings(update)]

    def flush(self) -> None:
        """Commits all that has happened since the last call, so that a burst of alerts costs one write."""
        if not self._pending and not self.intake.saver.has_due and self.mute == self.store.mute:
            return
        updates, self._pending = self._pending, []
        with self.database.transaction():
            if self.mute != self.store.mute:
                self.store.save_mute(self.mute)
                self.database.after_commit(self.mute_changed.emit)
            self._save(updates)
            for update in updates:
                if findings := self._findings(update):
                    action = Action(instant=partial(_outcome, update.check, findings))
                    self.runner.start(
                        self.job_of(update.check), "watch", action=action, lane=f"check/{update.check.id}"
                    )
            self.run_jobs(event for update in updates for event in update.events if isinstance(event, RunJob))

    def _save(self, updates: list[Update]) -> None:
        """Saves states with their readings. With older ones, a restart would end an alert on a value from before it."""
        if not updates and not self.intake.saver.has_due:
            return
        decisive: set[Source] = set()
        checks = {update.check.id: update.check for update in updates}
        with self.database.transaction():
            for check_id, check in checks.items():
                decisive.update(self._sources(check, self.store.save(check_id, self.states[check_id])))
            self.intake.saver.save_decisive(decisive)
            for update in updates:
                self.saving.emit(update)
            for check_id in checks:
                self.database.after_commit(partial(self.changed.emit, check_id))

    def _flush_soon(self) -> None:
        asyncio.get_running_loop().call_soon(self.flush)

    def run_jobs(self, steps: Iterable[RunJob], by: str | None = None) -> list[ActiveRun | None]:
        """Runs a job once for alerts that come together, unless it tells them apart. None is for a job that is gone."""
        started: set[str] = set()
        runs = []
        for step in steps:
            if step.job not in started or ((job := self.jobs.job(step.job)) and reads_given(job)):
                started.add(step.job)
                runs.append(self.runner.run_for_alert(step.job, step.alert, by))
        return runs

    def facts_of(self, check_id: str, key: str, message: str) -> AlertFacts:
        """Gives what a job has at hand of an alert, or of a notice whose check may have ended with it."""
        if check := self.checks.get(check_id):
            alert = self.states[check_id].alerts.get(key)
            return alert_facts(check, self.intake.values, key, alert.message if alert else message)
        return AlertFacts(message, key, key or check_id, check_id)

    def _sources(self, check: Check, keys: set[str]) -> Iterator[Source]:
        for name, watch in check.watch.items() if keys else ():
            if name == check.for_each and not check.reads_all_members:
                yield from (Source(watch.kind, key) for key in keys)
            else:
                yield from (Source(watch.kind, member) for member in self.intake.values.members(watch))

    def _findings(self, update: Update) -> list[Finding]:
        return [self._with_held_note(event) for event in update.events if isinstance(event, Finding)]

    def _with_held_note(self, finding: Finding) -> Finding:
        note = finding.note_if_held
        return replace(finding, note=note) if note and note.tag and self.notifier.is_held(note.tag) else finding

    def before_reading(self, source: Source, now: datetime) -> None:
        """Lets a check that is behind see the value which is about to be replaced."""
        if self._running and (updates := self._rules.before_change(source, now)):
            self._queue(updates)
            self.flush()  # while the readings are still those that decided

    def take_changes(self, changes: list[Change], now: datetime) -> None:
        """Runs the rules that these concern. What comes of it is committed by the next `flush`."""
        if not self._running:
            return
        # What a check publishes must not make it look again.
        foreign = [each for each in changes if not (each.source and each.source.name.startswith(self._own_prefix))]
        next_wake = self._rules.next_wake
        for change in foreign:
            if change.moves:
                self.intake.saver.note(change, self._rules.watchers.uses)
        self._queue(self._rules.take_changes(foreign, now))
        if self._rules.next_wake != next_wake:
            self._alarm.ring()

    def _queue(self, updates: list[Update]) -> None:
        if updates and not self._pending:
            self._flush_soon()
            self._alarm.ring()
        self._pending += updates

    def _wake_all(self, delay: timedelta) -> None:
        now = self.intake.now()
        for check_id, state in self.states.items():
            self._rules.wake_first_at(check_id, now + delay if state.checked else now)
        self._alarm.ring()


def _outcome(check: Check, findings: list[Finding], active: ActiveRun) -> Outcome:
    active.run.details["check"] = check.id
    decision = decide(findings)
    return Outcome(Result("ok", "\n".join(note.message for note in decision.notes) or None), decision)
