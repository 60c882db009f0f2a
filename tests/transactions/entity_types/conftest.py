import pytest

from tests.support.pages import Pages


@pytest.fixture
def boss(admin):
    return Pages(admin)


@pytest.fixture
def short_commits(monkeypatch):
    """Two payments to a commit and two commits to a turn, so that a few need the job."""
    monkeypatch.setattr("reviewqueue.transactions.linking.ROWS_A_COMMIT", 2)
    monkeypatch.setattr("reviewqueue.transactions.linking.COMMITS_A_TURN", 2)
