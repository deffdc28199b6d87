import pytest

from tests.pacs.servers import scripted  # noqa: F401
from viewer.exchange.pacs.cache import Cache


@pytest.fixture
def cache(home):
    return Cache(2**30)
