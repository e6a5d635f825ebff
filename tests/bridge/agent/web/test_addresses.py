"""Classification only: nothing here opens a connection."""

from ipaddress import ip_address

import pytest

from bridge.agent.tool import ToolRefused
from bridge.agent.web.addresses import is_public, permitted

PRIVATE = """
    127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.7.7 100.64.0.1 192.0.0.100 198.18.0.1
    224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 fec0::1 ff02::1 ff0e::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::10.0.0.1 64:ff9b:1::1 2002:c0a8:101::1 2001::1 2001:db8::1
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_addresses_in_any_wrapping(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800:21f::1", "::ffff:93.184.215.14", "64:ff9b::5db8:d70e"])
def test_public_addresses(address):
    assert is_public(ip_address(address))


def test_a_wildcard_gets_only_the_public_answers_of_a_host():
    answers = [ip_address("10.0.0.1"), ip_address("93.184.215.14")]
    assert permitted("a.example", answers, named=False) == answers[1:]
    assert permitted("a.example", answers, named=True) == answers


def test_a_link_local_address_must_itself_be_named():
    answers = [ip_address("169.254.7.7")]
    with pytest.raises(ToolRefused, match=r"169\.254\.7\.7"):
        permitted("a.example", answers, named=True)
    assert permitted("169.254.7.7", answers, named=True) == answers
