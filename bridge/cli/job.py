"""`job …`"""

from pathlib import Path
from typing import Any

import click

from bridge.cli.client import Data, ask
from bridge.cli.keys import key_options, keys_given
from bridge.cli.output import brief, json_option, print_json, print_table, printable, short_time
from bridge.cli.suggestion import print_replaced_lines
from bridge.config.document import dump_yaml

_FLAGS = {
    "schedule": "When it runs: 'weekdays 7:30', cron, 'every 20m', 'in 30m', '90d after done', 'after backup', manual.",
    "message": "Send this text as it is.",
    "prompt": "Ask the model.",
    "script": "Run this file of scripts_dir.",
    "event": "Queue this text for the next heartbeat.",
    "digest": "Sum up the checks, and what happened in this span, such as 24h.",
    "name": "The name that people see.",
    "deliver": "A target such as telegram:12345.",
    "notify": "always, auto, gate or never.",
    "priority": "low, normal or urgent.",
    "timezone": "The zone of the schedule.",
    "repeat": "Stop after this many runs.",
    "remind": "Repeat the notification this often, until it is acknowledged.",
    "model": "One of the config's models.",
}
_BY = "the command line"
_job_id = click.argument("job_id", metavar="ID")
_job_keys = key_options(_FLAGS, "keep=true")


@click.group("job")
def command() -> None:
    pass


@command.command("list")
@click.option("--offset", type=int)
@click.option("--limit", type=int, help="Default: 500.")
@json_option
@click.pass_obj
def list_jobs(path: Path, /, as_json: bool, **page: int | None) -> None:
    """List the jobs."""
    data = ask(path, "job/list", page)
    if as_json:
        print_json(data)
        return
    if not data["total"]:
        click.echo("There are no jobs yet. Try: heartbeat2mqtt job add --schedule 'in 5m' --message Hello")
        return
    rows = [
        (job["id"], job["state"], job["schedule"], short_time(job["next_run"]), job["last_status"])
        for job in data["jobs"]
    ]
    print_table(["Job", "State", "Schedule", "Next run", "Last status"], rows)
    for job in (job for job in data["jobs"] if job["state"] == "invalid"):
        click.echo(printable(job["last_error"]))
    if len(rows) < data["total"]:
        click.echo(f"These are {len(rows)} of {data['total']}; --offset and --limit show the others.")


@command.command("add")
@click.argument("job_id", metavar="[ID]", required=False)
@click.option("--id", "id_flag", help="Default: made from the job's name or text.")
@_job_keys
@json_option
@click.pass_obj
def add(path: Path, /, job_id: str | None, id_flag: str | None, settings: Any, as_json: bool, **flags: Any) -> None:
    """Add a job, as a file in jobs_dir."""
    if job_id and id_flag:
        raise click.UsageError("Give the id once.")
    _confirm("Added", ask(path, "job/add", {"id": job_id or id_flag} | keys_given(settings, flags)), as_json)


command.add_command(add, "create")


@command.command("edit")
@_job_id
@_job_keys
@json_option
@click.pass_obj
def edit(path: Path, /, job_id: str, settings: Any, as_json: bool, **flags: Any) -> None:
    """Change keys of a job in jobs_dir."""
    if not (changes := keys_given(settings, flags)):
        raise click.UsageError("Name something to change, such as --schedule.")
    _confirm("Changed", ask(path, "job/update", changes | {"id": job_id}), as_json)


@command.command("show")
@_job_id
@json_option
@click.pass_obj
def show(path: Path, job_id: str, as_json: bool) -> None:
    """Show a job's state and definition."""

    data = ask(path, "job/get", {"id": job_id})
    if as_json:
        print_json(data)
        return
    definition = data.pop("definition")
    print_table(["", ""], [(key, value) for key, value in data.items() if value is not None])
    if definition:
        click.echo("\n" + printable(dump_yaml(definition)), nl=False)


@command.command("pause")
@_job_id
@click.option("--until", help="A time, or a delay such as 2d.")
@json_option
@click.pass_obj
def pause(path: Path, job_id: str, until: str | None, as_json: bool) -> None:
    """Pause a job."""
    _confirm("Paused", ask(path, "job/pause", {"id": job_id, "until": until}), as_json)


def _add_simple(verb: str, done: str, help_text: str, **further: str) -> None:
    @command.command(verb, help=help_text)
    @_job_id
    @json_option
    @click.pass_obj
    def simple(path: Path, job_id: str, as_json: bool) -> None:
        data = ask(path, f"job/{verb}", {"id": job_id, **further})
        _confirm("Nothing to cancel for" if data.get("cancelled") is False else done, data, as_json)


_add_simple("resume", "Resumed", "Resume a job. The runs that it skipped are not made up.")
_add_simple("remove", "Removed", "Remove a job of jobs_dir. Its history stays.")
_add_simple("cancel", "Cancelled the run of", "Cancel a job's current run.")
_add_simple("ack", "Acknowledged", "End a job's reminders.", by=_BY)
_add_simple("done", "Noted as done:", "End a job's reminders, and have a chore count anew.", by=_BY)


@command.command("run")
@_job_id
@click.option("--mode", type=click.Choice(["force", "due"]), help="With due, run it only if it is due.")
@click.option("--wait/--no-wait", default=True, help="Wait for the result, which is the default.")
@json_option
@click.pass_obj
def run(path: Path, /, job_id: str, as_json: bool, **options: Any) -> None:
    """Run a job now, without changing when it runs next."""
    data = ask(path, "job/run", {"id": job_id, **options}, with_broker=True)
    result = data.get("run")
    if as_json:
        print_json(data)
    elif result:
        said = result["error"] or result["reason"] or result["output"]
        click.echo(f"{result['status']}: {printable(said)}" if said else result["status"])
        click.echo(printable(result["decision"]["reason"]))
    else:
        click.echo(f"Started the run {data['run_id']}.")
    if result and result["status"] not in ("ok", "skipped"):
        raise SystemExit(1)


@command.command("history")
@_job_id
@click.option("--limit", type=int, help="Default: 20.")
@json_option
@click.pass_obj
def history(path: Path, job_id: str, limit: int | None, as_json: bool) -> None:
    """Show a job's latest runs."""
    data = ask(path, "job/history", {"id": job_id, "limit": limit})
    if as_json:
        print_json(data)
    elif data["runs"]:
        print_table(["Started", "Status", "Rule", "Delivery", "Said"], map(_history_row, data["runs"]))
    else:
        click.echo(f"{job_id} has not run yet.")


@command.command("preview")
@_job_id
@json_option
@click.pass_obj
def preview(path: Path, job_id: str, as_json: bool) -> None:
    """Show when a job runs next, and its exact prompt. Nothing runs."""
    data = ask(path, "job/preview", {"id": job_id})
    if as_json:
        print_json(data)
        return
    click.echo("Next: " + (", ".join(map(short_time, data["slots"])) or "never"))
    if data.get("prompt"):
        click.echo(f"\n{printable(data['prompt'])}\n")
        click.echo(f"{data['characters']:,} characters, about {data['tokens']:,} tokens with the tools' schemas.")
        click.echo("Tools: " + (printable(", ".join(data.get("tools", ()))) or "none"))
    click.echo(printable(data.get("reason") or ("" if data.get("prompt") else "This job asks no model.")))
    print_replaced_lines(data.get("rules", ()))


def _history_row(run: Data) -> tuple[str, ...]:
    said = brief(run["error"] or run["reason"] or run["output"])
    status = run["status"] + (", late" if run["late"] else "")
    return short_time(run["started"]), status, run["decision"]["rule"], run["delivery"], said


def _confirm(done: str, state: Data, as_json: bool) -> None:
    if as_json:
        print_json(state)
        return
    for warning in state.get("warnings", ()):
        click.echo(f"Warning: {printable(warning)}.", err=True)
    if state.get("next_run"):
        click.echo(f"{done} {state['id']}. Next run: {short_time(state['next_run'])}.")
    else:
        until = f" until {short_time(state['paused_until'])}" if state.get("paused_until") else ""
        click.echo(f"{done} {state['id']}{until}.")
