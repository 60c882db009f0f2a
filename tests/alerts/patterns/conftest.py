import pytest

from tests.alerts.patterns.shop import Shop


@pytest.fixture
def shop(api):
    return Shop(api)
