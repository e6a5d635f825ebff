import ssl
from datetime import timedelta

import pytest
import trustme

from bridge.channels import light_http
from bridge.channels.transport import NotSent
from tests.support.receivers import Receiver


@pytest.fixture
def secure(tmp_path):
    """A server whose certificate is signed by the authority in ca.pem."""
    authority, context, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Receiver()
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server.socket, server.url = context.wrap_socket(server.socket, server_side=True), f"https://{server.address}"
    light_http._opener.cache_clear()
    with server:
        yield server
    light_http._opener.cache_clear()


async def post(url, **options):
    return await light_http.request(url, b"{}", {"Authorization": "x"}, timeout=timedelta(seconds=30), **options)


async def test_an_unknown_certificate_is_refused_unless_the_url_says_otherwise(secure):
    with pytest.raises(NotSent, match="CERTIFICATE_VERIFY_FAILED"):
        await post(secure.url)
    assert (await post(secure.url, verify=False)).body == {"ok": True}


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
async def test_an_authority_of_ones_own_is_trusted(secure, tmp_path, monkeypatch, variable):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
    assert (await post(secure.url)).ok


async def test_only_a_redirect_to_https_on_the_same_host_is_followed(secure, receiver, other):
    receiver.status = 308
    for target, status in [(secure.url, 200), (other.url, 308), (secure.url.replace("127.0.0.1", "localhost"), 308)]:
        receiver.headers["Location"] = target
        assert (await post(receiver.url, verify=False)).status == status
    assert ([each.body for each in secure.requests], other.requests) == ([b"{}"], [])
