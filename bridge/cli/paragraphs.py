"""Text for a narrow terminal, and values as a person reads them."""

import json
import shutil
import textwrap
from datetime import timedelta

import click

from bridge.cli.client import Data
from bridge.cli.output import brief, printable, short_time
from cron.duration import format_duration

_MAX_WIDTH = 100


def say(text: str = "", indent: int = 0, hanging: int = 0) -> None:
    width = min(shutil.get_terminal_size().columns, _MAX_WIDTH) - 1
    lines = textwrap.wrap(
        printable(text),
        max(width, indent + hanging + 20),
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_on_hyphens=False,
        break_long_words=False,  # so that a topic can be copied
    )
    click.echo("\n".join(lines))


def say_values(values: list[Data], left_out: list[Data]) -> None:
    for each in values:
        source = each["device"] or each["source"]
        source += f" ({each['field']})" if each["field"] else ""
        shown = f"{brief(json.dumps(each['value'], ensure_ascii=False), 60)} {each['unit']}".strip()
        heard = "" if each["age"] is None else f", {format_duration(timedelta(seconds=round(each['age'])))} ago"
        if not each["problem"]:
            doubt = " (perhaps out of date)" if each["in_doubt"] else ""
            say(f"{each['name']} = {shown}{doubt}{heard}, from {source}", 2, 4)
        else:
            last = "" if each["value"] is None else f" From {source}, it was last {shown}{heard}."
            say(f"{each['name']} is MISSING: {each['problem']}.{last}", 2, 4)
    for each in left_out:
        say(f"{each['name']} leaves out {each['source']}: {each['reason']}.", 2, 4)


def say_event(event: Data, *, with_check: bool, indent: int = 0) -> None:
    subject = " ".join(filter(None, (event["check"] if with_check else "", event["key"] and f"({event['key']})")))
    by = f" by {event['by']}" if event["by"] else ""
    what = f"{subject} {event['event']}{by}".lstrip()
    say(f"{short_time(event['time'])}  {what}", indent, 4)
    if event["message"]:
        say(event["message"], indent + 4)
