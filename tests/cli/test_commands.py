import csv
import gzip
import io
import json

import pytest
from django.core.management import CommandError, call_command

from reviewqueue.cli import base
from reviewqueue.cli.management.commands import train
from reviewqueue.policy.policies import active_policy
from reviewqueue.transactions.models import Transaction
from scoring.models.candidates import ISOLATION_FOREST, LOGISTIC
from tests.support.payments import as_csv, learnable, payment


@pytest.fixture
def run(db, capsys, tmp_path, monkeypatch):
    # The test database is ready, and in a transaction. tests/processes covers preparing one.
    monkeypatch.setattr(base, "prepare_database", lambda: None)
    monkeypatch.setattr(train, "SHORTLIST", (LOGISTIC,))
    monkeypatch.setattr(train, "EVERY_CANDIDATE", (LOGISTIC, ISOLATION_FOREST))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        call_command(*arguments)
        return capsys.readouterr().out

    return run


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_import_train_and_export_need_no_server(run, tmp_path):
    (tmp_path / "old.csv.gz").write_bytes(gzip.compress(as_csv(learnable()).encode()))
    live = learnable(200, prefix="t", seed=1, first_day=10, labelled=False)
    (tmp_path / "new.json").write_text(json.dumps({"transactions": live}))

    assert "2,000 accepted" in run("import_transactions", "old.csv.gz", "--history")
    assert json.loads(run("import_transactions", "new.json", "--json"))["status"] == "waiting"
    report = run("train", "--compare")
    assert "always saying legitimate" in report
    assert report.index("Logistic regression  (chosen)") < report.index("Isolation forest")
    assert active_policy() is None
    assert json.loads(run("train", "--activate", "--json"))["model_version"] == "v2"

    text = run("export", "scores")
    assert text.startswith(
        "id,occurred_at,amount,currency,score,model_version,flagged,decision,label\n"
    )
    rows = table(text)
    assert [row["id"] for row in rows] == [row["id"] for row in learnable() + live]
    assert rows[0]["score"] == rows[0]["decision"] == ""
    assert {(row["model_version"], row["flagged"], row["decision"]) for row in rows[2000:]} == {
        *(("v2", "true", "hold"), ("v2", "false", "approve"))
    }


def test_columns_can_be_mapped_and_a_card_used_as_the_customer_is_hashed(run, tmp_path):
    (tmp_path / "a.csv").write_text("When,Total,Number,amount\n2026-03-01,5,630423337322,9\n")
    maps = ("--map", "occurred_at=when", "amount=Total", "--map", "card=Number", "customer=Number")
    run("import_transactions", "a.csv", *maps)
    stored = Transaction.objects.get()
    assert (stored.amount, stored.attributes) == (50_000, {"amount": 9})
    assert stored.customer == stored.card != "630423337322"


def test_a_rejected_row_fails_the_command_after_the_rest_is_stored(run, tmp_path, capsys):
    (tmp_path / "a.csv").write_text(as_csv([payment("a"), payment("b", amount="x")]))
    with pytest.raises(CommandError, match="1 of 2 rows were rejected"):
        run("import_transactions", "a.csv")
    assert "Row 2, amount: 'x' is not an amount" in capsys.readouterr().out
    assert Transaction.objects.count() == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["import_transactions", "absent.csv"], "does not exist"),
        (["import_transactions", "cut.csv.gz"], "cannot be read"),
        (["import_transactions", "a.csv", "--map", "amount=nope"], "no column 'nope'"),
        (["import_transactions", "a.csv", "--map", "total=amount"], "not a field"),
        (["import_labels", "a.csv"], "No column is named label"),
        (["create_api_key", "nobody"], "no user named"),
        (["export", "scores", "--output", "absent/x.csv"], "No such file"),
        (["worker"], "REVIEWQUEUE_BROKER_URL"),
    ],
)
def test_a_failure_is_one_clear_line_and_stores_nothing(run, tmp_path, arguments, cause):
    text = as_csv([payment(f"t{number}") for number in range(9000)])
    (tmp_path / "a.csv").write_text(text)
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(text.encode())[:-100])
    with pytest.raises(CommandError, match=cause) as failure:
        run(*arguments)
    assert "\n" not in str(failure.value)
    assert not Transaction.objects.exists()


def test_labels_go_in_and_alerts_and_labels_come_out(run, api, queue, tmp_path):
    api.decide(queue[0], "legitimate")
    (tmp_path / "late.csv").write_text("ID,Label,Source\nt0,fraud,chargeback\nzz,1,\n")
    counts = json.loads(run("import_labels", "late.csv", "--json"))
    assert (counts["accepted"], counts["unmatched"]) == (2, 1)
    assert [
        (row["id"], row["source"], row["stands"]) for row in table(run("export", "labels"))
    ] == [*(("t0", "verdict", "false"), ("t0", "chargeback", "true"), ("zz", "import", "true"))]
    run("export", "alerts", "--output", "alerts.csv")
    first, *rest = table((tmp_path / "alerts.csv").read_text())
    assert (first["id"], first["verdict"], first["decided_by"]) == ("t0", "legitimate", "admin")
    assert [row["status"] for row in rest] == ["open"] * 4


def test_an_export_holds_no_formula(run, api):
    api.store([payment("=cmd()", amount="-5"), payment("-1+1"), payment("-17")])
    rows = table(run("export", "scores"))
    assert [row["id"] for row in rows] == ["'=cmd()", "'-1+1", "-17"]
    assert rows[0]["amount"] == "-5.00"


def test_create_api_key_prints_only_a_working_key(run, client):
    assert "/password/" in run("create_user", "sam", "--role", "viewer")
    (key,) = run("create_api_key", "sam").split()
    assert (
        client.get("/api/v1/alerts", headers={"Authorization": f"Bearer {key}"}).status_code == 200
    )


def test_the_migrations_and_the_openapi_schema_are_in_order(run):
    assert "No changes" in run("makemigrations", "--check", "--dry-run")
    assert "/api/v1/policies/preview" in run("spectacular", "--validate", "--fail-on-warn")
