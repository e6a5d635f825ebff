"""The parts of the benchmark, and their options. As a command it measures one, in a process that no other has used."""

import argparse
import importlib
from pathlib import Path

PARTS = (
    *("homeassistant", "alerts", "pushes", "checks", "beats", "reminders", "jobs", "idle", "commands", "overload"),
    *("history", "background", "replay", "devices", "default_home", "page", "probes", "checkins", "channels"),
    "suggestions",
)


def option_parser():
    parser = argparse.ArgumentParser(
        "script/benchmark", description="Prints the rows of docs/internals/performance.md."
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; the default is all")
    parser.add_argument("--readings", type=Path, metavar="FILE", help="the flat's history download, for `replay`")
    parser.add_argument("--definitions", type=Path, metavar="FILE", help="the Zigbee models, for `devices`")
    parser.add_argument("--baseline", metavar="COMMAND", help="heartbeat2mqtt of the release before, to compare with")
    parser.add_argument("--write", action="store_true", help="also put the rows into the page")
    return parser


if __name__ == "__main__":
    options = option_parser().parse_args()
    for figure in importlib.import_module(f"benchmarks.{options.parts[0]}").measure(options):
        print(figure.row, flush=True)
