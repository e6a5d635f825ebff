"""The sites that `probes` aims at: `python -m benchmarks.probed_sites FOLDER`.

It writes FOLDER/ca.pem, and prints its HTTP and its HTTPS port. Then it prints the time and the path of each request.
"""

import asyncio
import ssl
import sys
import time
from contextlib import suppress
from pathlib import Path

import trustme

PAGE = b"<p>All is well.</p>" * 100
ANSWER = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%b" % (len(PAGE), PAGE)


async def answer(reader, writer):
    with suppress(OSError, EOFError):
        path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
        print(time.monotonic(), path, flush=True)
        if "hang" not in path:
            writer.write(ANSWER)
        await reader.read()
    writer.close()


async def serve(folder):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(Path(folder, "ca.pem"))
    servers = [await asyncio.start_server(answer, "127.0.0.1", ssl=tls) for tls in (None, context)]
    print(*(server.sockets[0].getsockname()[1] for server in servers), flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
