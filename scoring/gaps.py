"""How people and programs write that there is no value. All are in lower case."""

GAP_WORDS = frozenset(
    {"", "-", "?", ".", "\\n", "n/a", "#n/a", "na", "<na>", "nan", "none", "null", "unknown"}
)
# What a division by zero leaves among numbers.
NOT_FINITE = frozenset({"inf", "-inf", "infinity", "-infinity", "#div/0!"})
