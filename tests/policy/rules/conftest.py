import pytest

from tests.support.pages import Pages


@pytest.fixture
def api(api):
    api.flag_from(0.5)
    api.configure(spot_check_share=0, pattern_check_share=0)
    return api


@pytest.fixture
def boss(admin):
    return Pages(admin)
