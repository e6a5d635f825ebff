"""Shows what a trial of `init` found."""

from collections.abc import Sequence

import click

from bridge.cli.output import printable
from bridge.util.diagnosis import Diagnosis

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


def show_findings(findings: Sequence[Diagnosis]) -> bool:
    """Whether it works."""
    for finding in findings:
        status = click.style(finding.status, fg=_COLOURS[finding.status])
        click.echo(f"  {status}  {printable(f'{finding.subject}: {finding.message}')}")
        if finding.fix:
            click.echo(f"  {printable(finding.fix)}")
    return all(finding.status != "error" for finding in findings)
