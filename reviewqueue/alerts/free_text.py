"""What analysts type, as it may be stored."""

from reviewqueue.transactions.cards import CARD_LIKE, mask_card_numbers
from reviewqueue.transactions.models import Transaction

# Stands for an id while the rest is masked. No database stores it, so no form lets it through.
_GAP = "\x00"


def safe_to_store(text: str) -> str:
    """Card numbers are masked, but not a stored payment's id that happens to look like one."""
    if (masked := mask_card_numbers(text)) == text:
        return text
    numbers = Transaction.objects.filter(external_id__in=CARD_LIKE.findall(text))
    if not (ids := set(numbers.values_list("external_id", flat=True))):
        return masked
    kept = iter([each for each in CARD_LIKE.findall(text) if each in ids])
    gapped = CARD_LIKE.sub(lambda found: _GAP if found[0] in ids else found[0], text)
    first, *rest = mask_card_numbers(gapped).split(_GAP)
    return first + "".join(next(kept, "") + each for each in rest)
