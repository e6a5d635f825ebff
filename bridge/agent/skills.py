"""Skills: instructions in `skills/<name>/SKILL.md`, with optional front matter."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bridge.agent.tool import ToolError
from bridge.agent.workspace import Workspace
from bridge.config.document import read_yaml
from bridge.config.mistakes import ConfigError
from bridge.config.rules import to_boolean
from bridge.util.text import one_line
from cron.run import RunError
from cron.text import did_you_mean

MAX_SKILLS = 100
MAX_DESCRIPTION_CHARS = 200

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)?(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    text: str
    description: str
    always: bool


def choose_skills(
    workspace: Workspace, wanted: Sequence[str], warn: Callable[[str], None]
) -> tuple[list[Skill], list[Skill]]:
    """Returns those for the prompt (the wanted ones in their order, then those marked `always`), and the others."""
    names = _names(workspace, warn)
    chosen = []
    for name in dict.fromkeys(wanted):
        if name not in names:
            raise RunError(
                f"the skill '{name}' has no skills/{name}/SKILL.md in the workspace{did_you_mean(name, names)}"
            )
        try:
            chosen.append(_read(workspace, name, warn))
        except ToolError as error:
            raise RunError(f"the skill '{name}' cannot be read: {error}") from None
    if len(names) > MAX_SKILLS:
        warn(f"only the first {MAX_SKILLS} of {len(names)} skills were looked at")
    others: list[Skill] = []
    for name in (name for name in names[:MAX_SKILLS] if name not in wanted):
        try:
            skill = _read(workspace, name, warn)
            (chosen if skill.always else others).append(skill)
        except ToolError as error:
            warn(f"a skill was left out: {error}")
    return chosen, others


def _names(workspace: Workspace, warn: Callable[[str], None]) -> list[str]:
    try:
        return sorted(path.parent.name for path in workspace.root.glob("skills/*/SKILL.md"))
    except OSError as error:
        warn(f"the skills were left out: {error.strerror}")
        return []


def _read(workspace: Workspace, name: str, warn: Callable[[str], None]) -> Skill:
    file = f"skills/{name}/SKILL.md"
    text = workspace.read(file)
    keys = None
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        try:
            keys = read_yaml(f"\n{front[1] or ''}", file)
        except ConfigError as error:
            warn(f"front matter was ignored: {error}")
    keys = keys if isinstance(keys, dict) else {}
    description = one_line(str(keys.get("description") or ""), MAX_DESCRIPTION_CHARS)
    try:
        always = to_boolean(keys.get("always") or False)
    except ValueError as error:
        always = False
        warn(f"{file}: 'always' {error}")
    return Skill(name, text.strip(), description, always)
