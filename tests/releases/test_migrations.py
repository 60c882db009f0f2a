import re

from tests.support.product import ROOT


def test_no_migration_imports_application_code():
    """It must do the same under every later release."""
    files = list(ROOT.glob("reviewqueue/**/migrations/0*.py"))
    imports = re.compile(r"^ *(from|import) (reviewqueue|scoring)", re.MULTILINE)
    assert len(files) > 30
    assert [each.name for each in files if imports.search(each.read_text())] == []
