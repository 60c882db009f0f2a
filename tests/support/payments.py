"""Made-up payments."""

import csv
import io
from datetime import UTC, datetime, timedelta

import numpy as np

START = datetime(2026, 3, 1, tzinfo=UTC)


def payment(id="t1", **fields):
    return {"id": id, "occurred_at": "2026-03-01T12:00:00Z", "amount": "100.00"} | fields


def learnable(count=2000, *, prefix="h", seed=0, first_day=0, labelled=True):
    """One payment in ten is fraud, which `risk` and `channel` hint at. 200 happen a day."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        is_fraud = random.random() < 0.1
        rows.append(
            {
                "id": f"{prefix}{number}",
                "occurred_at": (START + timedelta(days=first_day + number / 200)).isoformat(),
                "amount": f"{random.lognormal(4, 0.5):.2f}",
                "risk": round(random.normal(2.5 * is_fraud), 4),
                "channel": "phone" if random.random() < (0.6 if is_fraud else 0.1) else "web",
                "label": ("fraud" if is_fraud else "legitimate") if labelled else None,
            }
        )
    return rows


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
