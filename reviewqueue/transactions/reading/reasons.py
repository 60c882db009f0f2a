"""Telling a dispute over fraud from one over goods, billing or processing."""

import re

# Visa, Mastercard, American Express and Discover, in that order.
_FRAUD_CODES = r"10[.,][1-5]|48(37|40|49|63|70|71)|f(10|14|24|29|30|31|r2|r4|r6)|ua0[1256]"
_OTHER_CODES = (
    r"1[123][.,][0-9]([.,][0-9])?|48(07|08|12|31|34|41|42|46|50|53|54|55|59|60)"
    r"|[acmpr][0-9]{2}|rn2|(ap|at|aw|cd|dp|lp|nf|pm|rg|rm)(?! [a-z])"
)
_NOT_FRAUD = re.compile(
    r"\b(no|non|not|not a|friendly|first party) ?fraud|\bit was me\b|\bwas authori[sz]ed"
)
_FRAUD = re.compile(
    r"fraud|unauthori[sz]ed|no cardholder authori[sz]ation"
    r"|not authori[sz]ed by|did not authori[sz]e"
    r"|(stolen|lost|counterfeit|cloned) card|card (was )?(stolen|lost|cloned)|lost or stolen"
    r"|account takeover|identity theft|card testing|unrecogni[sz]ed|not recogni[sz]e"
    r"|(was not|wasn t|not) me\b"
)
_OTHER = re.compile(
    r"not (received|provided|delivered|as described|processed)|never (arrived|received)|damaged"
    r"|defective|unacceptable|misrepresent|counterfeit (goods|merchandise)|duplicate|charged twice"
    r"|cancel+ed|subscription|recurring|incorrect (amount|currency|account)|paid by other"
    r"|late presentment|processing error|insufficient funds|refund|^general$"
)


def is_fraud_reason(reason: str) -> bool | None:
    """None where the reason is not one that is known."""
    text = reason.casefold().strip()
    words = " ".join(re.findall(r"[^\W_]+", text))
    if _NOT_FRAUD.search(words):
        return False
    for codes, is_fraud in ((_FRAUD_CODES, True), (_OTHER_CODES, False)):
        if re.match(rf"(visa |mastercard |mc |amex |discover )?({codes})($|:| [-(a-z])", text):
            return is_fraud
    says_fraud, says_other = bool(_FRAUD.search(words)), bool(_OTHER.search(words))
    return None if says_fraud == says_other else says_fraud


def reason_key(reason: str) -> str:
    """How a team's own reasons are looked up."""
    return " ".join(reason.casefold().split())
