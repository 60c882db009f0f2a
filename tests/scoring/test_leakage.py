import numpy as np
import pandas as pd
import pytest

from scoring.features.columns import AMOUNT
from scoring.features.selection import choose_inputs

ROWS = 3000
LATER = """
Disputed Amount, Dispute Status, Amount Refunded, amountRefunded, Refunded date (UTC), is_refunded,
refund_count, chargeback, has_chargeback, Charge-back fee, chargedBack, cb_amount, chargeback_90d,
refunds_within_30d, dispute_priority, dispute_evidence_past_due, customer_disputed, Payout ID,
account_refund_amount, payoutStatus, Settlement Currency, settled_amount, Payable (SC), Fee, Net,
Captured (PC), Cancelled at, Fulfillment Status, Reversal Reason, early_fraud_warning, return_code,
review_outcome, Rückbuchung, montant_remboursé, contracargo, dispute.is_charge_refundable,
Amount Refunded To Date, Most Recent Dispute Status, days since dispute, payout before fees,
payout prior to fees, settlement rate, merchant settlement rate, refunded_so_far, ever_disputed,
Fee (USD), Net amount (USD), fee_eur, netAmountGbp, Fee (R$), Fees [THB], Net in EUR, fee_cents
"""
HONEST = """
previous_chargebacks, prior_disputes, priorRefundCount, customer_chargeback_count, past_refunds,
customer_disputes, chargebacks_last_90_days, refunds_30d, card_refunds, refund_rate_90d,
card_days_since_last_chargeback, customer_refunded_to_date, shipping_fee_usd, net_new, Price (USD),
merchant_chargeback_rate, lifetime_refund_amount, n_prev_chargebacks, chargeback_history,
is_refundable, refund_policy, chargeback_protection, returning_customer, shipping_fee, network,
delivery_method, capture_method, reverse_dns, avoid_tolls, shipping_state, purchase_type, cbd_item
"""


def names(text):
    return [name.strip().casefold() for name in text.split(",")]


def left_out(columns, is_fraud, overrides=None):
    frame = pd.DataFrame({AMOUNT: 1.0} | columns)
    return choose_inputs(frame, is_fraud, pd.Timedelta(0), overrides or {})[1]


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def is_fraud(random):
    return random.random(ROWS) < 0.025


@pytest.fixture
def some(random, is_fraud):
    """Rows drawn at one rate among the frauds, and another among the rest."""
    return lambda frauds, others: random.random(ROWS) < np.where(is_fraud, frauds, others)


def test_names_tell_what_is_known_later_even_with_no_labels(random):
    columns = {name: random.normal(size=100) for name in names(LATER) + names(HONEST)}
    assert left_out(columns, np.zeros(100, bool)) == dict.fromkeys(
        names(LATER), "known only after the payment"
    )


def test_a_column_of_any_name_is_known_by_how_it_is_filled(random, is_fraud, some):
    amounts = random.lognormal(4, size=ROWS).round(2)
    columns = {
        "blank otherwise": np.where(some(1, 0.06), amounts, np.nan),
        "zero otherwise": np.where(some(0.75, 0.015), amounts, 0),
        "a word otherwise": np.where(some(0.75, 0.015), random.choice(["a", "b"], ROWS), "none"),
        "a few frauds alone": np.where(some(0.2, 0), amounts, np.nan),
        "flag": some(1, 0.02),
        "order state": np.where(some(0.3, 0.05), "Partially refunded", "Paid"),
    }
    assert left_out(columns, is_fraud).keys() == columns.keys()
    assert left_out(columns, is_fraud, dict.fromkeys(columns, True)) == {}


def test_honest_signals_stay_however_strong_or_sparse(random, is_fraud, some):
    columns = {
        "previous_chargebacks": random.poisson(np.where(is_fraud, 1.2, 0.05)),
        "customer_dispute_count": np.where(some(0.6, 0.05), random.integers(1, 4, ROWS), np.nan),
        "last_year": np.where(some(0.4, 0.02), "chargeback", "clean"),
        "uses_proxy": some(0.7, 0.01).astype(int),
        "gift_message": np.where(some(0.6, 0.05), "yes", None),
        "voucher_value": np.where(some(0.01, 0.01), 5.5, 0),
        "risk": random.normal(4 * is_fraud),
    }
    assert left_out(columns, is_fraud) == {}


def test_no_name_excuses_a_column_that_only_frauds_have(random, is_fraud, some):
    filled, amounts = some(0.7, 0), random.lognormal(4, size=ROWS).round(2)
    columns = {
        "customer refunded to date": np.where(filled, amounts, 0),
        "previous dispute status": np.where(filled, "lost", None),
        "lifetime_chargebacks": filled.astype(int),
    }
    assert left_out(columns, is_fraud) == dict.fromkeys(columns, "gives the label away")


def test_a_customers_count_that_includes_the_payments_own_chargeback_is_left_out(is_fraud, some):
    columns = {"customer_chargebacks": is_fraud.astype(int) + some(0.3, 0.05)}
    assert left_out(columns, is_fraud) == {"customer_chargebacks": "gives the label away"}
