"""Every page writes a date, and a risk, in the same way."""

import re

from reviewqueue.pipeline.activation import activate
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable, payment
from tests.web.test_every_form import TEMPLATES


def words(page):
    return re.sub(r"<script.*?</script>|<.*?>", " ", page.text, flags=re.DOTALL)


def test_no_template_has_its_own_way_to_write_a_day():
    own = re.compile(r"""\|date:["'][^"']*(?:[jd][^"']*Y|Y[^"']*[jd])""")
    assert [name for name, text in TEMPLATES.items() if own.search(text)] == []


def test_times_and_tables_write_a_day_alike_and_downloads_keep_iso(queue, viewer):
    pages = Pages(viewer)
    assert "1 Mar 2026, 12:00 UTC" in words(pages.get("/payments")).replace("01 Mar", "")
    assert '"row">1 Mar 2026<' in pages.get("/dashboard/time?period=all").text
    assert pages.download("/dashboard/time?period=all&csv=workload")[0]["From"] == "2026-03-01"
    for path in ("/overview?period=all", "/dashboard/time?period=all", "/team"):
        assert not re.search(r"\d{4}-\d\d-\d\d", words(pages.get(path))), path


def test_a_drill_down_shows_a_probability_as_the_payments_page_does(api, viewer):
    activate(train(api), actor="admin")
    api.send(learnable(1, prefix="t", first_day=20, labelled=False))
    pages, exact = Pages(viewer), api.payment("t0")["score"]
    page = pages.get("/dashboard/payments?of=live&period=all&high=0.999")
    figure = pages.get(f"/payments/{page.context['lines'][0].payment.pk}").text
    shown = re.search(r'Probability of fraud</span>\s*<span class="figure">(.*?%)<', figure)[1]

    assert ">Probability</th>" in page.text and f'"number">{shown}</td>' in page.text
    assert "Probability under 99.9%" in page.text
    (row,) = pages.download("/dashboard/payments?of=live&period=all&csv=1")
    assert abs(float(row["score"]) - exact) < 1e-6 and None not in row


def test_a_drill_down_shows_your_own_score_as_it_was_sent(api, viewer):
    api.flag_from(0.5)
    api.send([payment(score=0.75)])
    page = Pages(viewer).get("/dashboard/payments?of=live&period=all&low=0.5").text
    assert ">Score</th>" in page and '"number">0.75</td>' in page and "Score from 0.5" in page
