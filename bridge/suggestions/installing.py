"""Puts a suggestion in service: its check or job, and the jobs that its buttons run."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from bridge.checks.definitions import ChecksFolder
from bridge.checks.editing import CheckFiles
from bridge.config.current import CurrentConfig
from bridge.config.definition import define_job
from bridge.config.folders import definition_text
from bridge.config.job import Job
from bridge.config.permissions import Application, Grants, Holder, grant, jobs_of
from bridge.config.sections import validate
from bridge.jobs.folder import JobsFolder
from bridge.jobs.registry import Jobs
from bridge.operations.table import Operations, RequestError
from bridge.util.text import one_line
from heartbeat.check import Check
from heartbeat.suggestions.suggestion import Draft, Suggestion

_MAX_PARAGRAPH_CHARACTERS = 4000
_WIDTH = 100


@dataclass
class Installer:
    """A refusal is a CodedError, and changes nothing."""

    _current_config: CurrentConfig
    _files: CheckFiles
    _checks_folder: ChecksFolder
    _jobs: Jobs
    _jobs_folder: JobsFolder
    _operations: Operations

    def __post_init__(self) -> None:
        self._checks_folder.deleted.connect(self._remove_buttons)

    def is_taken(self, draft_id: str, *, is_job: bool = False) -> bool:
        return self._jobs.find(draft_id) is not None if is_job else self._files.is_taken(draft_id)

    def validate(self, draft: Draft, *, by_owner: bool) -> None:
        for job_id, keys in draft.jobs.items():
            self._define(job_id, keys, by_owner=by_owner)
            # One whose check was deleted by hand can serve again.
            if self._jobs.find(job_id) and not ((job := self._jobs.job(job_id)) and job.definition == keys):
                raise RequestError(f"its button needs the id '{job_id}', which another job has; remove that one")
        # The jobs of its buttons are not there yet.
        own = {key: value for key, value in draft.definition.items() if key != "buttons" or not draft.jobs}
        if draft.is_job:
            self._define(draft.id, own, by_owner=by_owner)
        else:
            self._files.validate(draft.id, own, by_owner=by_owner)

    async def install(self, draft: Draft, text: str, *, by_owner: bool) -> None:
        """`text` is that of a check's file."""
        if draft.jobs and not by_owner:
            raise RequestError("its button acts on your home, so accept it on the command line or the page", "refused")
        self.validate(draft, by_owner=by_owner)
        try:
            self._install_buttons(draft)
            if draft.is_job:
                await self._operations.call("job/add", {"id": draft.id, **draft.definition}, by_owner=by_owner)
            else:
                self._files.add(draft.id, draft.definition, by_owner=by_owner)
                self._checks_folder.write(draft.id, text)
        except Exception:
            self._jobs_folder.delete(list(draft.jobs))
            raise

    def _install_buttons(self, draft: Draft) -> None:
        config = self._current_config.config
        for job_id, keys in draft.jobs.items():
            job, wanted = self._define(job_id, keys, by_owner=True)
            grant(config, Holder("jobs", job_id), {"control": draft.controls, **wanted})
            self._jobs_folder.write(job)
        grant(config, Holder("jobs" if draft.is_job else "checks", draft.id), {"run": [*draft.jobs]})

    def _remove_buttons(self, check: Check) -> None:
        """Removes the jobs that came with it. A check that has told once is gone before its button is pressed."""
        job_ids = jobs_of(self._current_config.config, Holder("checks", check.id), [each.run for each in check.buttons])
        if job_ids and not check.once:
            self._jobs_folder.delete(job_ids)

    def _define(self, job_id: str, keys: Mapping[str, Any], *, by_owner: bool) -> tuple[Job, Grants]:
        config = self._current_config.config
        application = Application(config, Holder("jobs", job_id), by_owner=by_owner, may_act=True)
        define = partial(define_job, job_id, settings=config, trusted=False, permissions=application)
        return validate(define, dict(keys)), application.wanted


def check_file_text(suggestion: Suggestion, accepted: datetime) -> str:
    paragraphs = [
        f"Accepted on {accepted:%Y-%m-%d} as: {suggestion.summary}",
        *([f"Why it was suggested: {suggestion.reason}"] if suggestion.reason else []),
        "Edit this file as you like, or delete it. A saved change takes effect at once.",
    ]
    return "#\n".join(map(_comment, paragraphs)) + "\n" + definition_text(dict(suggestion.definition), "check")


def _comment(paragraph: str) -> str:
    """A device's name may hold anything, and must not end the comment or make the file unreadable."""
    text = "".join(letter if letter.isprintable() else " " for letter in paragraph)
    lines = textwrap.wrap(one_line(text, _MAX_PARAGRAPH_CHARACTERS), _WIDTH, break_on_hyphens=False)
    return "".join(f"# {line}\n" for line in lines)
