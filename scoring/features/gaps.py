"""How it is written that there is no value. All are in lower case."""

# By R, MySQL, Excel and pandas. Unlike a person's words, these can mean nothing else.
GAP_MARKS = frozenset({"\\n", "n/a", "#n/a", "na", "<na>", "nan", "null"})
GAP_WORDS = GAP_MARKS | {"", "-", "?", ".", "none", "unknown"}
# What systems put for a person, a card or an id that they do not have.
STAND_IN_WORDS = frozenset(
    {"guest", "anonymous", "undefined", "nil", "(null)", "<null>", "(blank)", "(none)", "-1"}
    | {"(not set)", "not set", "not provided", "not available", "missing", "[object object]", "--"}
)
# What a division by zero leaves among numbers.
NOT_FINITE = frozenset({"inf", "-inf", "infinity", "-infinity", "#div/0!"})
