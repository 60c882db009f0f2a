import os
import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.support.product import ROOT

SETTINGS = ROOT / "reviewqueue/config/settings.py"
DOLLAR = "$2b$12$" + "k" * 32
# As 0.1.0 and 0.2.0 generated them.
EARLY_KEY = "Zy-_" * 16


@pytest.fixture
def read(monkeypatch, tmp_path):
    """The settings that these variables give."""

    def read(**variables):
        environment = {f"REVIEWQUEUE_{name}": value for name, value in variables.items()}
        with monkeypatch.context() as patch:
            for name in [name for name in os.environ if name.startswith("REVIEWQUEUE_")]:
                patch.delenv(name)
            for name, value in (environment | {"REVIEWQUEUE_DATA_DIR": str(tmp_path)}).items():
                patch.setenv(name, value)
            return runpy.run_path(str(SETTINGS))

    return read


@pytest.mark.parametrize("name", ["CARD_KEY", "SECRET_KEY"])
@pytest.mark.parametrize("key", [DOLLAR, "$" * 40, "\\" + DOLLAR, "${" + "K" * 32 + "}"])
def test_a_key_is_taken_as_it_is_set_even_beside_a_generated_one(read, name, key):
    assert read(**{name: key})[name] == key
    read()
    assert read(**{name: key})[name] == key


@pytest.mark.parametrize("name", ["CARD_KEY", "SECRET_KEY"])
@pytest.mark.parametrize("ignored", [DOLLAR, "$SHORT"])
def test_an_installation_whose_key_was_ignored_keeps_the_one_it_ran_on(
    read, tmp_path, name, ignored
):
    (tmp_path / name.lower()).write_text(EARLY_KEY)
    assert read(**{name: ignored})[name] == EARLY_KEY
    assert read(**{name: "k" * 32})[name] == "k" * 32


def test_the_providers_secret_may_begin_with_a_dollar(read):
    given = read(OIDC_URL="https://id.example", OIDC_CLIENT_ID="$id", OIDC_SECRET=DOLLAR)
    (app,) = given["SOCIALACCOUNT_PROVIDERS"]["openid_connect"]["APPS"]
    assert (app["client_id"], app["secret"]) == ("$id", DOLLAR)


@pytest.mark.parametrize(
    "name",
    ["BROKER_URL", "DATABASE_URL", "PUBLIC_URL", "OIDC_URL", "WEBHOOK_NETWORKS", "LOG_LEVEL"],
)
def test_a_variable_that_the_shell_did_not_expand_is_refused(read, name):
    with pytest.raises(ImproperlyConfigured, match=f"REVIEWQUEUE_{name} must"):
        read(**{name: "$VALUE"})


@pytest.mark.parametrize(
    ("written", "password"), [("$ecret", "$ecret"), ("a+b%2Fc", "a+b/c"), ("a#b", "a#b")]
)
def test_a_database_password_arrives_whole(read, written, password):
    database = read(DATABASE_URL=f"postgres://ann:{written}@127.0.0.1/name")["DATABASES"]["default"]
    assert (database["PASSWORD"], database["HOST"]) == (password, "127.0.0.1")


@pytest.mark.parametrize(
    ("name", "scheme"), [("DATABASE_URL", "postgres"), ("BROKER_URL", "redis")]
)
def test_a_password_that_breaks_its_address_is_explained_and_not_quoted(read, name, scheme):
    with pytest.raises(ImproperlyConfigured, match=f"{name} cannot be read.*%2F") as refusal:
        read(**{name: f"{scheme}://ann:hunter/2@127.0.0.1/0"})
    assert "hunter" not in str(refusal.value)


def test_an_emptied_key_file_is_refused(read, tmp_path):
    (tmp_path / "card_key").touch()
    with pytest.raises(ImproperlyConfigured, match="card_key is too short"):
        read()
