"""Running each command once."""

import json
import shutil
import uuid

import psutil

from benchmarks.checkout.shop import live_payments
from benchmarks.everything.timings import Clock, Timing, Walk
from benchmarks.installation import Installation


def run_commands(installation: Installation, names: list[str], clock: Clock, found: Walk) -> None:
    def timed(name: str, *arguments: object) -> str:
        before = clock.milliseconds([psutil.Process()])
        try:
            output = installation.run(name, *map(str, arguments)).output
        except SystemExit:
            found.missed[name] = "failed"
            return ""
        found.timings[name] = Timing(
            spent := clock.milliseconds([psutil.Process()]) - before, spent
        )
        return output

    user, folder = uuid.uuid4().hex, installation.folder
    rows = live_payments(100)
    rows.to_csv(folder / "payments.csv", index=False)
    rows[["id"]].head(5).assign(label="fraud").to_csv(folder / "labels.csv", index=False)
    (folder / "rates.csv").write_text("date,currency,rate\n2019-01-01,AED,0.27\n")
    timed("migrate")
    timed("create_user", user, "--role", "analyst")
    for name in ("reset_password", "create_api_key", "revoke_api_keys"):
        timed(name, user)
    batch = json.loads(timed("import_transactions", folder / "payments.csv", "--json"))
    timed("import_labels", folder / "labels.csv")
    timed("import_rates", folder / "rates.csv")
    timed("score_batch", "--all")
    timed("erase_customer", rows["customer"][0])
    timed("withdraw_batch", batch["id"])
    timed("export", "alerts", "--output", folder / "alerts.csv")
    timed("add_webhook", "http://127.0.0.1:1/")
    timed("activate_model", "v1", "--insist")
    timed("backup", folder / "backup")
    shutil.rmtree(folder / "backup", ignore_errors=True)
    not_run = set(names) - found.timings.keys() - found.missed.keys()
    found.missed |= dict.fromkeys(not_run, "a command that is not run")
