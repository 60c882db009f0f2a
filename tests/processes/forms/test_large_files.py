"""A file that is too large is refused with the reason, and never as a lost connection."""

import pytest

from tests.processes.forms.steps import button, says

pytestmark = pytest.mark.long


def test_a_file_over_the_limit_is_not_sent(site, tab, tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(256 * 2**20 + 1)
    methods = []
    tab.on("request", lambda sent: methods.append(sent.method))
    tab.goto(f"{site.url}/upload")
    tab.get_by_label("File").set_input_files(tmp_path / "large.csv")
    button(tab, "Preview").click()
    says(tab, "That file is too large. Choose a file of up to 256 MB.")
    assert "POST" not in methods


def test_a_proxys_limit_is_named(site, tab):
    tab.goto(f"{site.url}/upload")
    tab.route("**/upload", lambda route: route.fulfill(status=413, body="<h1>413</h1>"))
    tab.get_by_label("File").set_input_files({"name": "a.csv", "mimeType": "", "buffer": b"id"})
    button(tab, "Preview").click()
    says(tab, "A proxy in front of the server refused this as too large.")
