import shutil
import subprocess
import sys
import urllib.request

import pytest

from tests.processes.conftest import needs
from tests.support.payments import as_csv, learnable
from tests.support.product import ROOT, Process


def run(*command):
    subprocess.run([sys.executable, "-m", *map(str, command)], check=True, cwd=ROOT)


def wheel(folder):
    run("hatchling", "build", "--target", "wheel", "--directory", folder)
    (built,) = folder.iterdir()
    return built


def git_url(folder):
    needs(shutil.which("git") and (ROOT / ".git").exists(), "this is no git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.long
@pytest.mark.parametrize("source", [wheel, git_url])
def test_once_installed_the_demo_runs_in_an_empty_folder(small, tmp_path, source):
    offline = "--no-deps", "--no-index", "--no-build-isolation"
    run("pip", "install", *offline, "--target", tmp_path / "site", source(tmp_path / "dist"))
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
