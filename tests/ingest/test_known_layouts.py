"""Made-up rows in the layouts of public data sets."""

import pytest

from reviewqueue.transactions.models import Transaction
from tests.transactions.test_cards import CARD, everything_stored

LAYOUTS = {
    "handbook": (
        "TRANSACTION_ID,TX_DATETIME,CUSTOMER_ID,TERMINAL_ID,TX_AMOUNT,TX_TIME_DAYS,TX_FRAUD,"
        "TX_FRAUD_SCENARIO\n7,2013-09-01 05:00:00,12,34,9.5,0,1,2",
        {"id": "7", "customer": "12", "merchant": "34", "attributes": {}},
    ),
    "sparkov": (
        ",trans_date_trans_time,cc_num,merchant,amt,trans_num,unix_time,is_fraud\n"
        f"0,2013-09-01 05:00:00,{CARD},shop,9.5,ab,1,1",
        {"id": "ab", "card_last4": "1111", "merchant": "shop", "attributes": {}},
    ),
    "tabformer": (
        "User,Card,Year,Month,Day,Time,Amount,Merchant Name,Is Fraud?\n"
        "3,0,2013,9,1,05:00,$9.50,-1234567890123456789,Yes",
        {"customer": "3", "merchant": "-1234567890123456789", "attributes": {}},
    ),
    "amazon": (
        "EVENT_LABEL,EVENT_TIMESTAMP,EVENT_ID,ENTITY_TYPE,ENTITY_ID,order_price,customer_email\n"
        "1,2013-09-01T05:00:00Z,e1,customer,007,9.5,a@example.com",
        {"id": "e1", "customer": "007", "email": "a@example.com", "attributes": {}},
    ),
    "paysim": (
        "step,type,amount,nameOrig,nameDest,isFraud\n5,DEBIT,9.5,C1,M2,1.0",
        {"customer": "C1", "merchant": "M2", "attributes": {"type": "DEBIT"}},
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_it_needs_no_mapping(api, name):
    text, expected = LAYOUTS[name]
    assert api.store(text, history=True)["frauds"] == 1
    read = api.payment(Transaction.objects.get().external_id)
    expected = expected | {"occurred_at": "2013-09-01T05:00:00Z", "amount": "9.50"}
    assert {field: read[field] for field in expected} == expected
    assert CARD not in everything_stored()


def test_two_users_first_cards_are_two_cards(api):
    text, _ = LAYOUTS["tabformer"]
    api.store(f"{text}\n4,0,2013,9,1,05:00,$1,5,No\n3,0,2013,9,2,05:00,$1,5,No")
    first, other, same = Transaction.objects.order_by("pk").values_list("card", flat=True)
    assert first == same != other
