"""Telling a dispute over fraud from one over goods, billing or processing."""

import re
from collections.abc import Mapping

from reviewqueue.transactions.models import DISPUTE, LabelSource, Truth

# Visa, Mastercard, American Express and Discover, in that order.
_FRAUD_CODES = r"10[.,][1-5]|48(37|40|49|63|70|71)|f(10|14|24|29|30|31|r2|r4|r6)|ua0[1256]"
_OTHER_CODES = (
    r"1[123][.,][0-9]([.,][0-9])?|48(07|08|12|31|34|41|42|46|50|53|54|55|59|60)"
    r"|a0[128]|c(02|04|05|08|14|18|28|31|32)|m(10|49)|p(01|03|04|05|07|08|22|23)"
    r"|rn2|(ap|at|aw|cd|dp|lp|nf|pm|rg|rm)(?! [a-z])"
)
_NOT_FRAUD = re.compile(
    r"\b(no|non|not|not a|wasn t|isn t|friendly|first party) ?fraud|\bit was me\b"
)
_FRAUD = re.compile(
    r"fraud|scam|stolen|unauthori[sz]ed|no cardholder authori[sz]ation|not authori[sz]ed by"
    r"|did not authori[sz]e|(lost|counterfeit|cloned) card|account takeover|identity theft"
    r"|card testing|unrecogni[sz]ed|not recogni[sz]e|(was not|wasn t|not) me\b"
)
_OTHER = re.compile(
    r"not (received|provided|delivered|as described|processed)|never (arrived|received)|damaged"
    r"|defective|unacceptable|misrepresent|counterfeit (goods|merchandise)|duplicate|charged twice"
    r"|(subscription|order|recurring) cancel+ed|cancel+ed (subscription|order|recurring|merch|serv)"
    r"|incorrect (amount|currency|account)|paid by other|late presentment|processing error"
    r"|insufficient funds|^general$"
)
# Beside a word for fraud, these may turn its sense or make it about the goods.
_DOUBT = re.compile(
    r"\b(no|not|never|without)\b.{0,25}(fraud|scam|stolen)|ruled out|unfounded|withdrawn|false"
    r"|package|parcel|item|goods|porch|gift"
)


def outcome_value(label: str, source: str, reason: str, meanings: Mapping[str, bool]) -> str | None:
    """Only a fraud reason labels fraud. Any other is a dispute, which labels nothing.

    `meanings` are the team's own. None if the row turns on a reason that is not known.
    """
    if not reason or label == Truth.LEGITIMATE:
        return label
    is_fraud = meanings.get(reason_key(reason))
    if is_fraud is None:
        is_fraud = False if label == DISPUTE else is_fraud_reason(reason)
    # Lists of chargebacks often say "fraud" on every row, so there the label settles nothing.
    if is_fraud is None and (not label or source == LabelSource.CHARGEBACK):
        return None
    return DISPUTE if is_fraud is False else Truth.FRAUD.value


def is_fraud_reason(reason: str) -> bool | None:
    """None where the reason is not known, or says both."""
    # A spreadsheet may have taken a code for a number, and given it decimals.
    text = re.sub(r"^([0-9]{4})[.,]0+$|^(1[0-3][.,][1-9])0+$", r"\1\2", reason.casefold().strip())
    words = " ".join(re.findall(r"[^\W_]+", text))
    coded = [
        is_fraud
        for codes, is_fraud in ((_FRAUD_CODES, True), (_OTHER_CODES, False))
        if re.match(rf"(visa |mastercard |mc |amex |discover )?({codes})($|:| [-(a-z])", text)
    ]
    if _NOT_FRAUD.search(words):
        return None if coded == [True] else False
    says_fraud, says_other = bool(_FRAUD.search(words)), bool(_OTHER.search(words))
    if coded:
        return None if (says_other if coded[0] else says_fraud) else coded[0]
    return None if says_fraud == says_other or (says_fraud and _DOUBT.search(words)) else says_fraud


def reason_key(reason: str) -> str:
    """How a team's own reasons are looked up."""
    return " ".join(reason.casefold().split())
