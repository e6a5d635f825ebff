import pytest

from tests.support.page import Site


@pytest.fixture
def site(home):
    return Site(home)
