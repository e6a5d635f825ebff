import pytest

from tests.support.receivers import Receiver


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def other():
    with Receiver() as server:
        yield server
