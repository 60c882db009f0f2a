import json
import subprocess
import sys

import pytest

from tests.support.payments import payment
from tests.support.product import Remote

CHECKS = (
    *("not_a_server_error", "status_code_conformance", "content_type_conformance"),
    *("response_headers_conformance", "response_schema_conformance"),
)


@pytest.mark.long
def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(product):
    key = product.admin_key()
    server = product.start("serve", "--bind", "127.0.0.1:0")
    api = Remote(server.printed(r"Serving at (\S+) "), key)
    # Ids that it will try, so that it meets full replies and not only 404.
    for number in range(30):
        api.call("score", payment(str(number), score=1 - number / 30, customer="c", colour="red"))
    schema = product.folder / "schema.json"
    schema.write_text(json.dumps(api.call("schema")))
    result = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", schema, "--url", api.url),
            *("--header", f"Authorization: Bearer {key}", "--checks", ",".join(CHECKS)),
            *("--phases", "examples,coverage,fuzzing", "--max-examples", "30", "--seed", "1"),
        ],
        cwd=product.folder,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-20_000:] + result.stderr + server.output[-9_000:]
    assert "Traceback" not in server.output
