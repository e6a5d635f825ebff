"""`job …`"""

from pathlib import Path
from typing import Any

import click

from bridge.cli.client import Data, answer, ask
from bridge.cli.keys import key_options, keys_given
from bridge.cli.output import JsonGroup, brief, echo, exit_if_json, print_table, short_time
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

job = JsonGroup("job")


@job.command("list")
@click.option("--offset", type=int)
@click.option("--limit", type=int, help="Default: 500.")
def list_jobs(**page: int | None) -> None:
    """List the jobs."""
    data = answer("job/list", page)
    if not data["total"]:
        echo("There are no jobs yet. Try: heartbeat2mqtt job add --schedule 'in 5m' --message Hello")
        return
    rows = [
        (job["id"], job["state"], job["schedule"], short_time(job["next_run"]), job["last_status"])
        for job in data["jobs"]
    ]
    print_table(["Job", "State", "Schedule", "Next run", "Last status"], rows)
    for job in (job for job in data["jobs"] if job["state"] == "invalid"):
        echo(job["last_error"])
    if len(rows) < data["total"]:
        echo(f"These are {len(rows)} of {data['total']}; --offset and --limit show the others.")


@job.command("add")
@click.argument("job_id", metavar="[ID]", required=False)
@click.option("--id", "id_flag", help="Default: made from the job's name or text.")
@_job_keys
def add(job_id: str | None, id_flag: str | None, settings: Any, **flags: Any) -> None:
    """Add a job, as a file in jobs_dir."""
    if job_id and id_flag:
        raise click.UsageError("Give the id once.")
    _confirm("Added", answer("job/add", {"id": job_id or id_flag} | keys_given(settings, flags)))


job.add_command(add, "create")


@job.command("edit")
@_job_id
@_job_keys
def edit(job_id: str, settings: Any, **flags: Any) -> None:
    """Change keys of a job in jobs_dir."""
    if not (changes := keys_given(settings, flags)):
        raise click.UsageError("Name something to change, such as --schedule.")
    _confirm("Changed", answer("job/update", changes | {"id": job_id}))


@job.command("show")
@_job_id
def show(job_id: str) -> None:
    """Show a job's state and definition."""
    data = answer("job/get", {"id": job_id})
    definition = data.pop("definition")
    print_table(["", ""], [(key, value) for key, value in data.items() if value is not None])
    if definition:
        echo("\n" + dump_yaml(definition).removesuffix("\n"))


@job.command("pause")
@_job_id
@click.option("--until", help="A time, or a delay such as 2d.")
def pause(job_id: str, until: str | None) -> None:
    """Pause a job."""
    _confirm("Paused", answer("job/pause", {"id": job_id, "until": until}))


def _add_simple(verb: str, done: str, help_text: str, **further: str) -> None:
    @job.command(verb, help=help_text)
    @_job_id
    def simple(job_id: str) -> None:
        data = answer(f"job/{verb}", {"id": job_id, **further})
        _confirm("Nothing to cancel for" if data.get("cancelled") is False else done, data)


_add_simple("resume", "Resumed", "Resume a job. The runs that it skipped are not made up.")
_add_simple("remove", "Removed", "Remove a job of jobs_dir. Its history stays.")
_add_simple("cancel", "Cancelled the run of", "Cancel a job's current run.")
_add_simple("ack", "Acknowledged", "End a job's reminders.", by=_BY)
_add_simple("done", "Noted as done:", "End a job's reminders, and have a chore count anew.", by=_BY)


@job.command("run")
@_job_id
@click.option("--mode", type=click.Choice(["force", "due"]), help="With due, run it only if it is due.")
@click.option("--wait/--no-wait", default=True, help="Wait for the result, which is the default.")
@click.pass_obj
def run(path: Path, /, job_id: str, **options: Any) -> None:
    """Run a job now, without changing when it runs next."""
    data = ask(path, "job/run", {"id": job_id, **options}, with_broker=True)
    result = data.get("run")
    status = 1 if result and result["status"] not in ("ok", "skipped") else 0
    exit_if_json(data, status)
    if result:
        said = result["error"] or result["reason"] or result["output"]
        echo(f"{result['status']}: {said}" if said else result["status"])
        echo(result["decision"]["reason"])
    else:
        echo(f"Started the run {data['run_id']}.")
    raise SystemExit(status)


@job.command("history")
@_job_id
@click.option("--limit", type=int, help="Default: 20.")
def history(job_id: str, limit: int | None) -> None:
    """Show a job's latest runs."""
    data = answer("job/history", {"id": job_id, "limit": limit})
    if data["runs"]:
        print_table(["Started", "Status", "Rule", "Delivery", "Said"], map(_history_row, data["runs"]))
    else:
        echo(f"{job_id} has not run yet.")


@job.command("preview")
@_job_id
def preview(job_id: str) -> None:
    """Show when a job runs next, and its exact prompt. Nothing runs."""
    data = answer("job/preview", {"id": job_id})
    echo("Next: " + (", ".join(map(short_time, data["slots"])) or "never"))
    if data.get("prompt"):
        echo(f"\n{data['prompt']}\n")
        echo(f"{data['characters']:,} characters, about {data['tokens']:,} tokens with the tools' schemas.")
        echo("Tools: " + (", ".join(data.get("tools", ())) or "none"))
    echo(data.get("reason") or ("" if data.get("prompt") else "This job asks no model."))
    print_replaced_lines(data.get("rules", ()))


def _history_row(run: Data) -> tuple[str, ...]:
    said = brief(run["error"] or run["reason"] or run["output"])
    status = run["status"] + (", late" if run["late"] else "")
    return short_time(run["started"]), status, run["decision"]["rule"], run["delivery"], said


def _confirm(done: str, state: Data) -> None:
    for warning in state.get("warnings", ()):
        echo(f"Warning: {warning}.", err=True)
    if state.get("next_run"):
        echo(f"{done} {state['id']}. Next run: {short_time(state['next_run'])}.")
    else:
        until = f" until {short_time(state['paused_until'])}" if state.get("paused_until") else ""
        echo(f"{done} {state['id']}{until}.")
