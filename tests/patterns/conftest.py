import pytest

from tests.patterns.shop import Shop


@pytest.fixture
def shop(api):
    return Shop(api)
