"""Target leakage: columns that are filled in after a payment, which a live one cannot have."""

import re

import numpy as np
import pandas as pd

from scoring.arrays import Floats, Mask
from scoring.features.columns import is_attribute
from scoring.features.gaps import GAP_WORDS
from scoring.features.inputs import Input

KNOWN_LATER = "known only after the payment"
ONLY_FOR_FRAUDS = "filled in nearly only for frauds"
GIVEAWAY = "gives the label away"

# Names arrive folded to lower case, so `amountRefunded` has no word boundary left to go by.
_DETAIL = "_?(at|on|date|time|status|state|reason|code|id|amount|flag|type|result|outcome)"
_LATER_EVENT = re.compile(
    r"disput|refund|charge[ds]?_?back|(^|_)(cbk?s?|chb|chgbk|efw|rdr|rma)($|_)|pay_?out|paid_?out"
    r"|settle|revers(al|ed)|retrieval|representment|arbitration|evidence_?due|claw_?back|tc_?40"
    r"|writ(e|ten)_?off|charged?_?off|reimburs|credit_?(note|memo)|disburs|reconcil|available_?on"
    r"|fraud_?(warning|report|notif|confirm|type|reason|date|loss|amount)|(report|confirm)ed_?fraud"
    r"|cancel+(ed|ation)|(^|_)void|captured|returned|recovered|delivered|fulfil+ed|investigat"
    rf"|(cancel|return|claim|recovery){_DETAIL}|(^|_)(case|review|inquiry){_DETAIL}|reviewed"
    r"|(fulfil+ment|delivery|shipment|shipping)_?status|shipped|tracking_?(n|id|code)"
    # German, French, Spanish, Portuguese, Italian and Dutch.
    r"|r(ü|ue?)ck(buchung|last|zahlung)|erstatt|auszahlung|storn|rembours|litige|contracargo"
    r"|reembols|devolu[cç]|contesta[cçtz]|liquida[cç]|rimbors|terug(betal|boek)|uitbetal"
)
# What the processor keeps and pays out, which a dispute changes.
_PROCEEDS = re.compile(
    r"((total|processor|processing|stripe|paypal|gateway|scheme|taxes_on)_?)?fees?(_?amount)?"
    r"|net(_?amount)?|(commission|markup|interchange|payable|scheme_fees|net_\w+)_(sc|nc)"
)
# Any code or sign in brackets, or a common one without.
_CURRENCY = re.compile(
    r"[(\[](in )?([a-z]{3}|[a-z]{0,2}\W)[)\]]$|([\W_]?in)?[\W_]?(cents|minor([\W_]?units)?"
    r"|usd|eur|gbp|jpy|cny|inr|cad|aud|nzd|chf|sek|nok|dkk|pln|czk|huf|brl|mxn|sgd|hkd|zar)\W?$"
)
# Terms of the sale.
_AGREED_BEFORE = re.compile(
    r"refundable|(refund|cancel+ation|return|chargeback|dispute)s?_?"
    r"(policy|window|protect|guarantee|insur|liab)|free_?cancel+ation"
)
_EARLIER = re.compile(
    r"prior(?!it|_?to($|_))|(^|_)prev|previous|past(?!_?due)|earlier|histor|(^|_)hist($|_)|lifetime"
    r"|last_?(\d|day|week|month|year)"
)
# These fit one payment as well as a customer, as in "refunded to date".
_SO_FAR = re.compile(r"before|prior_?to|to_?date|so_?far|since|recent|(^|_)(ever|ytd)($|_)")
_TALLY = re.compile(
    r"(dispute|refund|back|reversal|return|fraud|cancel+ation)(s|_?rate|_?ratio)"
    r"|(?<!ac)count(?!r)|(^|_)(n|num|cnt)($|_)"
)
_WHOSE = re.compile(
    r"cust|client|user|buyer|shopper|payer|account|card|email|device|merchant|seller|(^|_)(ip|bin)_"
)
_WINDOW = re.compile(r"\d_?(h|d|w|m|mo|y|hours|days|weeks|months|years?)($|_)")
_AFTERWARDS = re.compile(r"within|after|next")
_LATER_STATE = re.compile(
    r"((partial|full)(ly|y)?_?)?(refunded|reversed|settled|paid_?out|charge[d]?_?back|disputed)"
    r"|(dispute|chargeback)_?(won|lost|open(ed)?|reversed)|(warning_)?needs_response"
)

# Pairs of precision and recall that no honest column reaches alone.
GIVEAWAYS = ((0.98, 0.3), (0.8, 0.9))
FLAWLESS = ((0.98, 1.0),)
# With fewer frauds, a column can match them by luck.
MIN_FRAUDS_TO_JUDGE, MIN_FRAUDS_FILLED = 10, 5
NEARLY_ALL, FEW, VERY_FEW = 0.9, 0.1, 0.03
# How many times likelier a fraud is to have it, where only half of the frauds do.
TELLING_RATIO = 25


def is_known_later(name: str) -> bool:
    """Whether an attribute's name tells of something that happens after its own payment.

    >>> [is_known_later(each) for each in ("amount refunded", "previous_refunds", "refundable")]
    [True, False, False]
    """
    words = _words(name)
    is_event = _LATER_EVENT.search(_AGREED_BEFORE.sub("", words))
    is_proceeds = _PROCEEDS.fullmatch(_words(_CURRENCY.sub("", name.casefold())))
    return (
        is_attribute(name) and bool(is_event or is_proceeds) and not _is_of_earlier_payments(words)
    )


def leak_in(candidate: Input, values: Floats, is_fraud: Mask) -> str | None:
    """How the encoded values (n,) of an attribute show it to be filled in later, if they do."""
    words = _words(candidate.name)
    is_earlier = _is_of_earlier_payments(words)
    states = (_LATER_STATE.fullmatch(_words(each)) for each in candidate.categories or ())
    if not is_earlier and any(states):
        return KNOWN_LATER
    rarest = min(is_fraud.sum(), (~is_fraud).sum())
    if rarest < MIN_FRAUDS_FILLED:
        return None
    if is_earlier and (_LATER_EVENT.search(words) or "fraud" in words):
        # A bad record that nearly every fraud has was counted at the time of the export, and
        # includes the payment's own chargeback.
        of_frauds, of_others = _shares(_is_unusual(values, is_fraud), is_fraud)
        if of_frauds >= NEARLY_ALL and of_others <= FEW:
            return GIVEAWAY
    if rarest >= MIN_FRAUDS_TO_JUDGE and _gives_label_away(candidate, values, is_fraud):
        return GIVEAWAY
    return ONLY_FOR_FRAUDS if _is_for_frauds(_is_filled(candidate, values), is_fraud) else None


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def _is_of_earlier_payments(words: str) -> bool:
    """A bare `refund_count` may be of this payment's refunds, so a count must say whose or when."""
    says_whose = _WHOSE.search(words)
    is_tally = _TALLY.search(words) and (says_whose or _WINDOW.search(words))
    is_record = _EARLIER.search(words) or is_tally or (says_whose and _SO_FAR.search(words))
    return bool(is_record) and not _AFTERWARDS.search(words)


def _is_filled(candidate: Input, values: Floats) -> Mask:
    """Exports write "nothing happened" as a blank, as a word such as none, or as 0.00."""
    blanks = [code for code, each in enumerate(candidate.categories or ()) if each in GAP_WORDS]
    # In a flag or a count, 0 is an answer like any other.
    if candidate.categories is None and not ((values == 1).any() and np.nanmax(values % 1) == 0):
        blanks = [0]
    return ~np.isnan(values) & ~np.isin(values, blanks)


def _is_for_frauds(is_filled: Mask, is_fraud: Mask) -> bool:
    """Honest customers dispute too, so where fraud is rare a leak need not be precise."""
    of_frauds, of_others = _shares(is_filled, is_fraud)
    if of_others > FEW or (is_filled & is_fraud).sum() < MIN_FRAUDS_FILLED:
        return False
    is_telling = of_frauds >= TELLING_RATIO * of_others
    is_precise = is_fraud[is_filled].mean() >= NEARLY_ALL
    return of_frauds >= NEARLY_ALL or (is_telling and (of_frauds >= 0.5 or is_precise))


def _gives_label_away(candidate: Input, values: Floats, is_fraud: Mask) -> bool:
    """Whether the column alone picks out most frauds with next to no false alarm."""
    of_frauds, of_others = _shares(_is_unusual(values, is_fraud), is_fraud)
    if of_frauds >= NEARLY_ALL and of_others <= VERY_FEW:
        return True
    missing = np.isnan(values)
    if missing.any() and _reaches(GIVEAWAYS, missing.astype(np.float64), is_fraud):
        return True
    if candidate.categories is not None:
        by_category = pd.Series(is_fraud).groupby(np.nan_to_num(values, nan=-1)).transform("mean")
        return _reaches(GIVEAWAYS, by_category.to_numpy(), is_fraud)
    filled = np.where(missing, np.nanmedian(values), values)
    # A code or a refund amount is one value for nearly all good payments. A column that varies
    # among them may be an honest strong signal, so only a flawless one is suspect.
    is_flag = np.mean(filled[~is_fraud] == np.median(filled[~is_fraud])) > 0.9
    return _reaches(GIVEAWAYS if is_flag else FLAWLESS, filled, is_fraud)


def _is_unusual(values: Floats, is_fraud: Mask) -> Mask:
    """Not what most good payments have, if most have one value or a gap."""
    known = np.nan_to_num(values, nan=-np.inf)
    unusual: Mask = known != np.quantile(known[~is_fraud], 0.5, method="lower")
    return unusual


def _shares(rows: Mask, is_fraud: Mask) -> tuple[float, float]:
    return float(rows[is_fraud].mean()), float(rows[~is_fraud].mean())


def _reaches(bars: tuple[tuple[float, float], ...], values: Floats, is_fraud: Mask) -> bool:
    from sklearn.metrics import precision_recall_curve

    curves = [precision_recall_curve(is_fraud, direction * values) for direction in (1, -1)]
    return any(
        # Where most rows are fraud, high precision comes free.
        (
            (precision >= max(least_precision, (1 + is_fraud.mean()) / 2))
            & (recall >= least_recall)
        ).any()
        for precision, recall, _ in curves
        for least_precision, least_recall in bars
    )
