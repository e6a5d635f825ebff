"""Which addresses `web_fetch`, and a probe that is not the owner's, may connect to."""

import asyncio
import socket
from concurrent.futures import Executor
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from bridge.agent.tool import ToolError, ToolRefused

Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")  # Python before 3.11.10 takes most of it for global.


def is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if isinstance(address, IPv6Address):
        return address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS


def permitted(host: str, addresses: list[Address], *, named: bool) -> list[Address]:
    """Those of a host's addresses that may be used. `named` says that `allow.web` lists it without a wildcard."""

    def is_permitted(address: Address) -> bool:
        # Cloud metadata services are link-local. No name is trusted to lead there, only the address itself.
        if _unwrapped(address).is_link_local:
            return named and host == str(address)
        return named or is_public(address)

    if usable := list(filter(is_permitted, addresses)):
        return usable
    raise ToolRefused(
        f"{host} is a private address. "
        f"To grant it, add `{addresses[0] if named else host}` to `allow.web` in config.yaml and fetch it by that name"
    )


async def resolve(host: str, threads: Executor | None = None) -> list[Address]:
    look_up = partial(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    try:
        answers = await asyncio.get_running_loop().run_in_executor(threads, look_up)
    except (OSError, UnicodeError):
        raise ToolError(f"the host {host} was not found") from None
    return list(dict.fromkeys(ip_address(answer[4][0]) for answer in answers))


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address
