import pytest


@pytest.mark.long
def test_a_time_is_written_in_the_readers_zone_as_other_dates_are(site, tab):
    tab.goto(site.new_alert()[1])
    assert tab.locator("time").first.inner_text() == "1 Mar 2026, 21:00"
