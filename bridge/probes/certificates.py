"""Which certificates a probe trusts, and when one runs out."""

import asyncio
import ssl
from concurrent.futures import Executor
from pathlib import Path

from bridge.probes.result import CannotProbe
from bridge.util import lazy
from bridge.util.files import Stamp, stamp
from cron.language import _


class TlsContexts:
    """Loads each once, off the event loop: the system's certificates take a tenth of a second and some megabytes."""

    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._loaded: dict[tuple[Path | None, bool], tuple[Stamp, ssl.SSLContext]] = {}
        self._loading = asyncio.Lock()

    async def get(self, ca: Path | None, *, verify: bool) -> ssl.SSLContext:
        key, version = (ca, verify), stamp(ca) if ca else None
        async with self._loading:
            if key not in self._loaded or self._loaded[key][0] != version:
                context = await asyncio.get_running_loop().run_in_executor(self._threads, _load, ca, verify)
                self._loaded[key] = version, context
        return self._loaded[key][1]


def _load(ca: Path | None, verify: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif ca is None:
        context.load_default_certs()
    else:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The file may hold the server's own certificate.
        try:
            context.load_verify_locations(ca)
        except OSError:
            raise CannotProbe(_("its `ca`, {path}, is not a file of PEM certificates", path=ca)) from None
    return context


async def expiry_of(connection: ssl.SSLObject, *, even_unverified: bool) -> float | None:
    """Returns when the server's certificate runs out. `ssl` gives that only of one that it has verified."""
    if certificate := connection.getpeercert():
        return ssl.cert_time_to_seconds(str(certificate["notAfter"]))
    if not even_unverified:
        return None
    x509 = await lazy.load("cryptography.x509")
    try:
        return float(x509.load_der_x509_certificate(connection.getpeercert(True)).not_valid_after_utc.timestamp())
    except (ValueError, x509.InvalidVersion):
        return None
