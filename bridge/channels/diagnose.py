"""The channels, for `doctor` and `check`."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bridge.channels.blocking import outcome_of, service_name
from bridge.channels.transport import ChannelMessage, NotSent, Transport, kind_of, no_answer, safe_reason
from bridge.config.channels import Channel
from bridge.config.load import Config
from bridge.store.notifications import Notification
from bridge.util.diagnosis import Diagnosis
from bridge.util.redaction import Redactor
from cron.clock import Clock, iso
from cron.language import N_, _
from cron.run import new_id

TEST_MESSAGE = N_("This is a test message from heartbeat2mqtt.")


async def diagnose(config: Config, send_test: bool) -> list[Diagnosis]:
    return list(await asyncio.gather(*(_diagnose_channel(config, name, send_test) for name in config.channels)))


def url_warnings(config: Config) -> Iterator[str]:
    """Lists what Apprise finds wrong with the URLs, offline."""
    for name, channel in config.channels.items():
        if channel.url and isinstance(
            outcome := outcome_of(partial(service_name, _test_message(config, name))), NotSent
        ):
            yield f"channel {name}: {safe_reason(str(outcome), channel, Redactor(config.secrets))}"


async def _diagnose_channel(config: Config, name: str, send_test: bool) -> Diagnosis:
    channel, finding = config.channels[name], partial(Diagnosis, f"channel {name}")
    if (kind := kind_of(name, channel)) is None:
        return finding("ok", f"it is for an adapter on notify/{name}")
    message, transport = _test_message(config, name), kind(name, channel, lambda: config, Clock(), {})
    sendable = channel.has_recipient or message.notification.to
    try:
        async with asyncio.timeout(channel.timeout.total_seconds()):
            if send_test and sendable and channel.is_built_in:
                outcome, missed = await _send_test(transport, message)
            else:
                outcome, missed = f"{await transport.verify(message)}; nothing was sent", ""
    except (NotSent, TimeoutError) as failure:
        error = failure if isinstance(failure, NotSent) else no_answer(channel)
        return finding("error", safe_reason(str(error), channel, Redactor(config.secrets)), _fix(channel, error))
    if missed:
        return finding("warning", f"{outcome}, but {missed}", "Check that each phone is on and has a connection.")
    if send_test and not sendable:
        return finding("warning", "no test message was sent, because it has no recipient", "Give the channel a 'to'.")
    if channel.url and not channel.needs_recipient and (message.notification.to or channel.to):
        return finding("warning", f"{outcome}, but its url ignores the recipient", "Put {to} where the recipient goes.")
    if shortcoming := transport.shortcoming():
        return finding("warning", f"{outcome}, but {shortcoming[0]}", shortcoming[1])
    return finding("ok", outcome)


def _test_message(config: Config, name: str) -> ChannelMessage:
    """Makes one for the channel's own recipient, or else the first that a job of config.yaml names."""
    channel = config.channels[name]
    targets = (target.partition(":") for job in config.jobs.values() for target in job.deliver)
    to = None if channel.to else next((to for each, _, to in targets if each == name and to), None)
    notification = Notification(
        id=new_id(),
        kind="notice",
        title="heartbeat2mqtt",
        message=_(TEST_MESSAGE),
        channel=name,
        to=to,
        priority="normal",
        tag="doctor",
        time=str(iso(Clock().now(), config.timezone)),
    )
    return ChannelMessage(channel, notification, config.data_dir)


async def _send_test(transport: Transport, message: ChannelMessage) -> tuple[str, str]:
    """Tries each recipient, and returns what worked and what failed. Raises NotSent if nobody takes the message."""
    await transport.connect()
    if not (recipients := transport.recipients(message.notification)):
        await transport.send(message)
        return "it took a test message", ""
    copies = (replace(message, notification=replace(message.notification, to=to)) for to in recipients)
    errors = await asyncio.gather(*map(transport.send, copies), return_exceptions=True)
    failures = "; ".join(str(error) for error in errors if error)
    if not (reached := [to for to, error in zip(recipients, errors, strict=True) if not error]):
        raise NotSent(failures)
    return f"a test message went to {', '.join(reached)}", failures


def _fix(channel: Channel, error: NotSent) -> str:
    if error.fault == "permanent":
        return "Compare the entry and its recipient with the examples in docs/channels.md."
    if error.fault in ("refused", "not_found"):
        return f"Check its address, its {'password' if channel.bluebubbles else 'token'} and the recipient."
    return "Check its address and login, and that the server is running."
