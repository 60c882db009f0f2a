from datetime import date

from reviewqueue.reports.drift import Day, Drift, Shift
from reviewqueue.web.models.charts import alert_rate_chart
from tests.support.models import train
from tests.support.pages import Pages

USUAL = [Day(date(2026, 3, day), 200, 10, 8) for day in (1, 2, 3)]


def test_a_day_with_one_payment_is_listed_but_not_drawn(db):
    days = [Day(date(2025, 1, 1), 1, 0, 0), *USUAL, Day(date(2026, 3, 4), 1, 1, 0)]
    chart = alert_rate_chart(Drift(days, 602, 31, 24, None, []))
    assert chart.series[0].x == ["2026-03-01", "2026-03-02", "2026-03-03"]
    assert chart.series[0].y == [50, 50, 50]
    assert len(chart.rows) == 5 and "not drawn" in chart.title


def test_steady_inputs_leave_no_empty_table(api, viewer, monkeypatch):
    train(api)
    steady = Drift(USUAL, 6000, 30, 24, None, [Shift("Channel", 0.01, False, False, 0, 0)])
    monkeypatch.setattr("reviewqueue.web.models.version.drift_of", lambda _: steady)
    page = Pages(viewer).get("/models/v1/drift").text
    assert "No input has moved." in page and 'id="shifts"' not in page
    assert "not drawn" not in page
