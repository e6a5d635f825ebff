"""What channels deliver to, on loopback: a scripted HTTP server, and real servers."""

import json
import os
import shutil
import subprocess
import threading
from collections import deque
from contextlib import contextmanager, suppress
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from aiosmtpd.controller import Controller

from tests.support.brokers import eventually, free_port, is_listening
from tests.support.clock import let_tasks_run

HANG = "hang"


class Received(NamedTuple):
    path: str
    headers: object
    body: bytes
    status: object

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status = server.script.popleft() if server.script else server.status
        status = next((each for text, each in server.refused.items() if text in body), status)
        server.requests.append(request := Received(self.path, self.headers, body, status))
        if status == HANG:
            server.released.wait()
        status, answer = server.answer(request)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in server.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Answers with the statuses of `script`, then with `status`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        self.script, self.status, self.headers, self.body = deque(), 200, {}, {"ok": True}
        self.refused = {}
        self.requests = []
        self.released = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def answer(self, request):
        return 200 if request.status == HANG else request.status, self.body

    def taken(self, field="message"):
        """Without the notices of the bridge's own problems."""
        taken = [request.json for request in self.requests if request.status == 200 and request.body]
        return [each[field] for each in taken if not each.get("tag", "").startswith("problem.")]


def refuse(receiver, message, status):
    """This one message always gets that status."""
    receiver.refused[f'"{message}"'.encode()] = status


@contextmanager
def mail_server():
    """Gives its port, and a list of (recipients, email). It refuses every login."""
    mails = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
            return "250 OK"

    controller = Controller(
        Handler(), hostname="127.0.0.1", port=free_port(), server_hostname="localhost", auth_require_tls=False
    )
    controller.start()
    try:
        yield controller.port, mails
    finally:
        controller.stop()


@contextmanager
def real_server(program, *arguments, port, opt_in=False):
    if not (path := shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")):
        if os.environ.get("CI") and not opt_in:
            pytest.fail(f"CI must have {program}")
        pytest.skip(f"needs {program}")
    process = subprocess.Popen([path, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        eventually(lambda: is_listening(port), program)
        yield
    finally:
        process.kill()
        process.wait()


async def deliveries_settle(home, *, hung=0):
    """Returns when each channel waits for the clock, or has nothing to send."""

    def entries():
        workers = home.features.channels.workers.values()
        return {entry.number: (entry.sending, entry.failures) for worker in workers for entry in worker.schedule}

    def sending():
        return sum(is_sending for is_sending, _ in entries().values())

    before = entries()
    await home.settle()
    # A call may have ended in the last of those turns, and what follows from it needs more.
    while sending() > hung or entries() != before:
        await home.until(lambda: sending() <= hung)
        before = entries()
        await let_tasks_run()


async def pass_time(home, duration, *, hung=0):
    await home.clock.advance(duration, lambda: deliveries_settle(home, hung=hung))


async def say(home, message, deliver, *, hung=0, **options):
    """Runs a new job once, and gives its id."""
    job = await home.ask("job/add", schedule="@yearly", message=message, deliver=deliver, **options)
    await home.ask("job/run", id=job["id"])
    await deliveries_settle(home, hung=hung)
    return job["id"]


async def delivery(home, job):
    """The status and the error of the job's latest delivery."""
    found = (await home.ask("job/history", id=job))["runs"][0]["deliveries"][0]
    return found["status"], found["error"]
