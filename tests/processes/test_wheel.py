import subprocess
import sys
import urllib.request

import pytest

from tests.support.payments import as_csv, learnable
from tests.support.product import ROOT, Process


@pytest.mark.long
def test_the_demo_runs_from_a_wheel_in_an_empty_folder(small, tmp_path):
    def run(*command):
        subprocess.run([sys.executable, "-m", *map(str, command)], check=True, cwd=ROOT)

    run("hatchling", "build", "--target", "wheel", "--directory", tmp_path / "dist")
    (wheel,) = (tmp_path / "dist").iterdir()
    run("pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", wheel)
    (folder := tmp_path / "empty").mkdir()
    (tmp_path / "mine.csv").write_text(as_csv(learnable(800)))
    program = tmp_path / "site/bin/reviewqueue"
    demo = Process(
        [sys.executable, program, "demo", "--bind", "127.0.0.1:0", "--from", "../mine.csv"],
        tmp_path / "demo.log",
        env=small.env | {"PYTHONPATH": str(tmp_path / "site"), "REVIEWQUEUE_DATA_DIR": ""},
        cwd=folder,
    )
    try:
        url = demo.printed(r"ready at (\S+)\n", seconds=600)
        for path, expected in {
            "sign-in": b"Password",
            "static/reviewqueue/style.css": b"{",
        }.items():
            with urllib.request.urlopen(f"{url}/{path}") as response:
                assert expected in response.read()
    finally:
        demo.stop()
