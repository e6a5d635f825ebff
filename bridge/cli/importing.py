"""`import`"""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from bridge.cli.output import JsonCommand, echo, exit_if_json, print_table, short_time
from bridge.config.document import dump_yaml
from bridge.importers.plan import ImportPlan, printable_line
from bridge.importers.reading import CannotImport, Unusable
from bridge.importers.run_import import run_import
from bridge.importers.schedules import zone_named
from cron.clock import Clock


@click.command("import", cls=JsonCommand)
@click.argument("tool", type=click.Choice(["nanobot", "hermes", "openclaw"], case_sensitive=False))
@click.argument("source", metavar="PATH", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Only show what would be written.")
@click.option("--timezone", help="The zone of cron jobs that name none. Default: this host's.")
@click.option("--again", is_flag=True, help="Also bring back what was imported before and has been deleted since.")
@click.pass_obj
def import_jobs(path: Path, tool: str, source: Path, dry_run: bool, timezone: str | None, again: bool) -> None:
    """Bring in the jobs and the workspace of another tool.

    PATH is the tool's folder or its job store. It is only read, and nothing here is overwritten.
    """

    try:
        plan = run_import(tool, source, path, Clock().now(), zone=zone_named(timezone), dry_run=dry_run, again=again)
    except (CannotImport, Unusable) as error:
        raise click.ClickException(str(error)) from None
    report = _report(plan, dry_run)
    exit_if_json(report)
    _print(report)


def _report(plan: ImportPlan, dry_run: bool) -> dict[str, Any]:
    jobs = [
        {
            "id": row.id,
            "source_id": row.source_id,
            "name": row.name,
            "status": row.status,
            "reason": "; ".join(row.reasons) or None,
            "schedule": row.job and row.job.schedule,
            "next_run": row.next_run,
        }
        for row in plan.rows
    ]
    return {
        "tool": plan.source.tool,
        "source": printable_line(str(plan.source.store)),
        "dry_run": dry_run,
        "jobs": jobs,
        "files": [
            {"path": printable_line(str(copy.path)), "status": copy.status, "reason": copy.reason}
            for copy in plan.copies
        ],
        "notes": list(map(printable_line, plan.notes)),
        "config": plan.sections,
    }


def _print(report: dict[str, Any]) -> None:
    jobs, files = report["jobs"], report["files"]
    echo(f"From {report['source']}\n")
    if jobs:
        rows = ((job["name"], job["id"], job["status"], short_time(job["next_run"]), job["reason"]) for job in jobs)
        print_table(("Job", "Id here", "Status", "Next run", "Reason"), rows)
        echo()
    if files:
        print_table(("File", "Status", "Reason"), ((file["path"], file["status"], file["reason"]) for file in files))
        echo()
    if report["notes"]:
        echo("".join(f"- {note}\n" for note in report["notes"]))
    if report["config"]:
        echo(f"For config.yaml, to match the old behaviour:\n\n{dump_yaml(report['config'])}")
    counts = Counter(job["status"] for job in jobs)
    echo(f"Jobs: {', '.join(f'{count} {status}' for status, count in counts.items()) or 'none found'}.")
    if report["dry_run"]:
        echo("This was a dry run: nothing was written.")
        return
    if counts["imported paused"]:
        echo("'heartbeat2mqtt job resume ID' starts a paused job.")
    if counts["imported"]:
        echo(f"Turn these jobs off in {report['tool']}, or they run twice.")
