"""Measures the parts one after another, and prints or writes the rows of docs/internals/performance.md."""

import compileall
import os
import subprocess
import sys
import time
from contextlib import nullcontext

from benchmarks.figures import with_rows
from benchmarks.homeassistant import running_rig
from benchmarks.part import PARTS, option_parser
from tests.support.process import ROOT

PAGE = ROOT / "docs/internals/performance.md"
_INPUTS = ("readings", "definitions", "baseline")


def measure(part, options):
    """Returns whether it ran to its end."""
    inputs = [f"--{name}={value}" for name in _INPUTS if (value := getattr(options, name))]
    with running_rig() if part in ("homeassistant", "suggestions") else nullcontext([]) as prefix:
        command = [*prefix, sys.executable, "-m", "benchmarks.part", part, *inputs]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout, end="")
    if options.write:
        page, unplaced = with_rows(PAGE.read_text(), done.stdout.splitlines())
        PAGE.write_text(page)
        for row in unplaced:
            print(f"The page has no place for {row}")
    return done.returncode == 0


def main():
    parser = option_parser()
    options = parser.parse_args()
    if unknown := set(options.parts).difference(PARTS):
        parser.error(f"there is no part {min(unknown)}; the parts are {', '.join(PARTS)}")
    for package in ("bridge", "cron", "heartbeat"):
        compileall.compile_dir(ROOT / package, quiet=1)  # as pip does, and as a first start does where it may
    failed, began = [], time.monotonic()
    for part in options.parts or PARTS:
        print(f"\n{part}, after {time.monotonic() - began:.0f} s, at a load of {os.getloadavg()[0]:.1f}", flush=True)
        try:
            failed += [] if measure(part, options) else [part]
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"It could not start: {error}")
            failed.append(part)
    for name in _INPUTS:
        if not getattr(options, name):
            print(f"What needs --{name} was not measured.")
    sys.exit(f"These parts failed: {', '.join(failed)}" if failed else 0)


main()
