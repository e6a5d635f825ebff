"""A home with a leak that can be answered, a valve to close and pills to take, for the channels that hear."""

import textwrap

PICTURE = b"\xff\xd8 a picture \r\n--"


def answerable_home(channel, more="", **leak):
    keys = "".join(f"\n              {name}: {value}" for name, value in leak.items())
    return textwrap.dedent(f"""
        channels: {{default: {channel}}}
        allow: {{publish: [valve/set]}}
        jobs:
          close-valve: {{schedule: manual, publish: {{topic: valve/set, payload: close}}}}
          pills: {{schedule: manual, name: Pills, message: Take your pills., remind: 30m}}
        heartbeat:
          tasks:
            - name: Door
              watch: {{open: door}}
              when: open == 'ON'
              message: The door is open.
            - name: Leak
              watch: {{wet: sink}}
              when: wet == 'ON'
              message: Water under the sink!
              priority: urgent
              clear_for: 0s
              buttons: [{{title: Close it, run: close-valve}}]{keys}
    """) + textwrap.dedent(more)


async def alert_of(home, check="leak"):
    [alert] = (await home.ask("check/list", id=check))["checks"][0]["alerts"]
    return alert


def problem_of(home, channel="default"):
    problem = home.core.problems.get(f"channel:{channel}")
    return problem and problem.message
