"""Says in plain words why a host could not be reached."""

import errno
import socket

from cron.language import _


def why_unreachable(error: BaseException) -> str:
    """Returns a phrase. An unusual error keeps the words of the system."""
    if isinstance(error, ConnectionRefusedError):
        return _("connection refused")
    if isinstance(error, socket.gaierror):
        return _("its name cannot be looked up")
    if isinstance(error, OSError) and error.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH):
        return _("it is not on the network")
    return _("timed out") if isinstance(error, TimeoutError) or not str(error) else str(error)
