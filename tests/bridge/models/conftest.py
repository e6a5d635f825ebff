import pytest

from tests.support.asking import Asker


@pytest.fixture
async def ask(model):
    asker = Asker(model)
    yield asker
    await asker.connections.aclose()
