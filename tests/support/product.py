"""The product as real processes, on a data folder of its own."""

import json
import os
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]


def eventually(condition, seconds=120):
    """Wait for a true value. The limit only ends a test that would otherwise hang."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


class Process:
    def __init__(self, command, log, **options):
        self._log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(command, stdout=output, stderr=output, **options)

    @property
    def output(self):
        return self._log.read_text()

    def printed(self, pattern, seconds=120):
        def found():
            ended = self.popen.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, self.output
            return match

        return eventually(found, seconds)[1]

    def stop(self):
        self.popen.terminate()
        try:
            self.popen.wait(20)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            self.popen.wait()


class Product:
    def __init__(self, folder, **settings):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.data = folder / "data"
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith("REVIEWQUEUE_")
        } | {"REVIEWQUEUE_DATA_DIR": str(self.data), "PYTHONPATH": str(ROOT)}
        # Each process takes seconds to start. The drill runs with as many as users get.
        self.env |= {"REVIEWQUEUE_PROCESSES": "1", **settings}
        self.env.pop("DJANGO_SETTINGS_MODULE", None)
        self._processes = []

    def run(self, *arguments, expect=0, **settings):
        result = subprocess.run(
            self._command(arguments),
            env=self.env | settings,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == expect, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, cwd=None, **settings):
        log = self.folder / f"process-{len(self._processes)}.log"
        process = Process(
            self._command(arguments), log, env=self.env | settings, cwd=cwd or self.folder
        )
        self._processes.append(process)
        return process

    def admin_key(self):
        self.run("create_user", "operator", "--role", "admin")
        return self.run("create_api_key", "operator").stdout.strip()

    def stop(self):
        for process in self._processes:
            process.stop()

    def kill(self):
        for process in self._processes:
            if process.popen.poll() is None:
                for each in psutil.Process(process.popen.pid).children(recursive=True):
                    each.kill()
                process.popen.kill()
                process.popen.wait()

    @staticmethod
    def _command(arguments):
        return [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]


class Remote:
    """The API of a running server."""

    def __init__(self, url, key):
        self.url, self._key = url, key

    def call(self, path, body=None):
        is_csv = isinstance(body, str)
        request = urllib.request.Request(
            f"{self.url}/api/v1/{path}",
            data=None if body is None else (body if is_csv else json.dumps(body)).encode(),
            headers={
                "Authorization": f"Bearer {self._key}",
                "Content-Type": "text/csv" if is_csv else "application/json",
            },
        )
        try:
            with urllib.request.urlopen(request, timeout=120) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{path}: {error.code} {error.read()}") from None

    def finished(self, batch):
        def done():
            present = self.call(f"batches/{batch['id']}")
            return present["status"] == "done" and present

        return eventually(done)
