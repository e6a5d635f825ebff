import pytest

from tests.support.asking import Asker


@pytest.fixture
def ask(model):
    return Asker(model)
