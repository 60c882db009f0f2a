"""A year of simulated payments, in which honest people share things too."""

from collections.abc import Iterator
from itertools import count
from random import Random
from typing import Any

import numpy as np
import pandas as pd

DAYS, PLANTED_DAYS = 365, 120
ENTITIES = ("customer", "card", "device", "email", "phone", "address", "ip")
KINDS = ("device farm", "drop address", "chain", "card testing", "account takeover")
RINGS_A_MILLION, CHARGED_BACK, LONE_FRAUD = 200, 0.7, 0.003
# The usual sizes, with a few shared flats and large families.
HOUSEHOLDS = {1: 45, 2: 32, 3: 12, 4: 7, 5: 3, 6: 1}

Row = dict[str, Any]


def simulate(payments: int, seed: int) -> pd.DataFrame:
    """In order of `day`, which is 0 now. `ring` is 0 outside one, and `reported` is a day too."""
    shop, rows = _Shop(payments, seed), list[Row]()
    while len(rows) < payments * 0.997:
        rows += shop.household()
    for number in range(1, max(RINGS_A_MILLION * payments // 10**6, 20) + 1):
        kind = KINDS[number % len(KINDS)]
        rows += (x | {"ring": number, "kind": kind, "is_fraud": True} for x in shop.ring(kind))
    frame = pd.DataFrame(rows).fillna({"ring": 0, "kind": ""}).astype({"ring": int})
    frame = frame[frame["day"] < 0].sort_values("day", ignore_index=True)
    random, is_fraud = np.random.default_rng(seed), frame["is_fraud"].to_numpy(bool)
    comes = is_fraud & ~frame["is_declined"] & (random.random(len(frame)) < CHARGED_BACK)
    delays = random.lognormal(np.log(25), 0.65, len(frame)).clip(max=90)
    return frame.assign(reported=np.where(comes, frame["day"] + delays, np.inf))


class _Shop:
    def __init__(self, payments: int, seed: int) -> None:
        self._random, self._numbers, self._known = Random(seed), count(), list[Row]()
        self._lockers, self._offices = (
            [(self._new(), self._random.paretovariate(1.2)) for _ in range(payments // size)]
            for size in (3_000, 1_500)
        )

    def household(self) -> Iterator[Row]:
        """Four in ten first come during the year, and some move house."""
        random = self._random
        home, moved_to, began = self._person(), self._new(), random.uniform(-2.5 * DAYS, 0)
        moved = random.uniform(-8 * DAYS, 0)
        for _ in range(random.choices(list(HOUSEHOLDS), list(HOUSEHOLDS.values()))[0]):
            person = self._person() | {"ip": home["ip"], "address": home["address"]}
            person |= {x: home[x] for x in ("card", "device", "phone") if self._happens(0.2)}
            if self._happens(0.25):
                person["customer"] = ""
            locker, office = self._one_of(self._lockers, 0.2), self._one_of(self._offices, 0.15)
            has_virtual_cards, rate = self._happens(0.01), random.lognormvariate(0.8, 1) / DAYS
            day = max(began, -DAYS - random.expovariate(rate)) + random.expovariate(1 / 20)
            while day < 0:
                person |= {x: self._new() for x in ("card", "device") if self._happens(0.08)}
                row = person | ({"address": moved_to} if -DAYS < moved < day else {})
                if has_virtual_cards:
                    row["card"] = self._new()
                if locker and self._happens(0.6):
                    row["address"] = locker
                elif office and self._happens(0.5):
                    row["ip"] = office
                    shared = {"address": 0.6, "phone": 0.15, "device": 0.1, "card": 0.1}
                    row |= {x: office for x, share in shared.items() if self._happens(share)}
                if day > -DAYS:
                    yield self._payment(row, day) | {"is_fraud": self._happens(LONE_FRAUD)}
                    if day < -PLANTED_DAYS and self._happens(0.05):
                        self._known.append(row)
                day += random.expovariate(rate)

    def ring(self, kind: str) -> Iterator[Row]:
        """Five to thirty identities, over a few days to six weeks. Some use a public locker."""
        random, size = self._random, min(5 + int(self._random.expovariate(1 / 6)), 30)
        lasts = 0.05 if kind == "card testing" else random.uniform(2, 42)
        began = -random.uniform(lasts, max(PLANTED_DAYS, lasts))
        tools = [self._person() for _ in range(random.randint(1, 3))]
        last, locker = self._person(), self._one_of(self._lockers, 0.3)
        for day in sorted(began + lasts * random.random() for _ in range(size)):
            person, tool = self._person(), random.choice(tools)
            if kind == "card testing":
                person = tools[0] | {"card": self._new()}
            elif kind == "account takeover":
                person = random.choice(self._known) | {
                    "device": tools[0]["device"],
                    "ip": tool["ip"],
                }
            elif kind == "chain":
                shared = random.choice(("card", "device", "email", "phone", "address"))
                person[shared] = last[shared]
            else:
                shared = "device" if kind == "device farm" else "address"
                person[shared] = tool[shared]
                # What ties one device's accounts to the next device's.
                person |= {"phone": tools[0]["phone"]} if self._happens(0.4) else {}
            if locker and kind in ("device farm", "account takeover"):
                person["address"] = locker
            for _ in range(1 if kind == "card testing" else random.randint(1, 3)):
                row = self._payment(last := person, day + random.expovariate(4) * (lasts > 1))
                is_test = kind == "card testing"
                yield row | {"amount": 2.0, "is_declined": self._happens(0.6)} if is_test else row

    def _payment(self, person: Row, day: float) -> Row:
        """A ring's amounts are like anyone's, so that they give nothing away."""
        amount = round(self._random.lognormvariate(4, 0.9), 2)
        return person | {"day": day, "amount": amount, "is_declined": self._happens(0.02)}

    def _person(self) -> Row:
        return {each: self._new() for each in ENTITIES}

    def _new(self) -> str:
        return f"{self._random.getrandbits(24):06x}-{next(self._numbers)}"

    def _one_of(self, places: list[tuple[str, float]], probability: float) -> str:
        if not self._happens(probability):
            return ""
        names, weights = zip(*places, strict=True)
        return str(self._random.choices(names, weights)[0])

    def _happens(self, probability: float) -> bool:
        return self._random.random() < probability
