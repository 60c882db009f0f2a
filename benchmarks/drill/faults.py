"""The faults. Each returns once what it broke may be started again."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from benchmarks.drill.stand import Stand
from benchmarks.drill.traffic import Traffic
from benchmarks.services import wait_until
from benchmarks.serving import Browser


@dataclass(frozen=True)
class Faults:
    stand: Stand
    traffic: Traffic
    session: str
    random: Random

    def by_name(self) -> dict[str, Callable[[], None]]:
        faults: dict[str, Callable[[], None]] = {
            "kill the web process": lambda: self.stand.kill("web"),
            "switch the model": self._switch_model,
            "switch the policy": self._switch_policy,
        }
        if self.stand.disk:
            faults["fill the disk"] = self._fill_disk
        if not self.stand.is_large:
            return faults | {"kill the embedded worker": self._kill_embedded_worker}
        return faults | {
            "kill a worker": self._kill_worker,
            "stop Redis": self._stop_redis,
            "freeze Redis": self._freeze_redis,
            "flush Redis": self.stand.broker.flush,
            "restart PostgreSQL": self.stand.database.crash,
        }

    def _switch_model(self) -> None:
        active = self.traffic.insist("metrics", expect={200})["model_version"]
        other = "v2" if active == "v1" else "v1"
        Browser(self.stand.address, self.session).visit(f"/models/{other}/activate", go="")

    def _switch_policy(self) -> None:
        by_hand = {"objective": "manual", "target": self.random.uniform(0.3, 0.9)}
        self.traffic.insist("policies", by_hand, expect={201})

    def _fill_disk(self) -> None:
        with self.stand.full_disk():
            self._linger()

    def _kill_embedded_worker(self) -> None:
        wait_until(self.stand.embedded_workers, "the embedded worker")
        for each in self.stand.embedded_workers():
            each.kill()

    def _kill_worker(self) -> None:
        self.stand.kill(self.random.choice([name for name in self.stand.commands if name != "web"]))

    def _stop_redis(self) -> None:
        self.stand.broker.crash()
        self._linger()

    def _freeze_redis(self) -> None:
        self.stand.broker.process.send_signal(signal.SIGSTOP)
        try:
            self._linger()
        finally:
            self.stand.broker.process.send_signal(signal.SIGCONT)

    def _linger(self) -> None:
        time.sleep(self.random.uniform(1, 3))
