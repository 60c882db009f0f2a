"""A rule's condition as a tree, which is how it is stored. Every name in it has been resolved."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, get_args

NUMBER_FIELDS, TEXT_FIELDS = ("amount", "score", "hour"), ("currency", "card_first6", "card_last4")
FUNCTIONS = ("count", "distinct", "sum", "declined")
SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}


@dataclass(frozen=True)
class Field:
    name: str


@dataclass(frozen=True)
class Entity:
    name: str


@dataclass(frozen=True)
class Attribute:
    name: str


Name = Field | Entity | Attribute


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class History:
    """One of `FUNCTIONS`, over the recent payments that share an entity with this one."""

    function: str
    entity: Entity
    seconds: int
    counted: Name | None = None


@dataclass(frozen=True)
class Multiple:
    factor: float
    value: "Value"


Value = Name | Number | History | Multiple


@dataclass(frozen=True)
class Comparison:
    left: Value
    operator: str
    right: Value


@dataclass(frozen=True)
class OneOf:
    name: Name
    # Each as payments hold it, and as people know it.
    texts: tuple[tuple[str, str], ...]
    is_negated: bool = False


@dataclass(frozen=True)
class InList:
    name: Name
    list_id: int
    title: str
    # False for a list of plain text.
    is_of_entities: bool
    is_negated: bool = False


@dataclass(frozen=True)
class TextTest:
    name: Name
    # "contains", "starts with" or "ends with".
    test: str
    text: str


@dataclass(frozen=True)
class Missing:
    name: Name


@dataclass(frozen=True)
class Not:
    test: "Test"


@dataclass(frozen=True)
class And:
    tests: tuple["Test", ...]


@dataclass(frozen=True)
class Or:
    tests: tuple["Test", ...]


Test = Comparison | OneOf | InList | TextTest | Missing | Not | And | Or
_NODES = {each.__name__: each for each in (*get_args(Value), *get_args(Test))}


def is_text(value: Value) -> bool:
    """An attribute is neither this nor `is_number`: it is read as its test needs it."""
    return isinstance(value, Entity) or (isinstance(value, Field) and value.name in TEXT_FIELDS)


def is_number(value: Value) -> bool:
    return not (is_text(value) or isinstance(value, Attribute))


def to_json(node: Any) -> Any:
    if is_dataclass(node):
        return {"node": type(node).__name__} | {name: to_json(x) for name, x in vars(node).items()}
    return list(map(to_json, node)) if isinstance(node, tuple) else node


def from_json(stored: Any) -> Any:
    if isinstance(stored, dict):
        parts = {name: from_json(each) for name, each in stored.items() if name != "node"}
        return _NODES[stored["node"]](**parts)
    return tuple(map(from_json, stored)) if isinstance(stored, list) else stored


def nodes_in(node: Test | Value) -> Iterator[Test | Value]:
    yield node
    for part in node.tests if isinstance(node, And | Or) else vars(node).values():
        if isinstance(part, Test | Value):
            yield from nodes_in(part)


def with_each_test(test: Test, change: Callable[[Test], Test]) -> Test:
    """`change` is given each test that holds no other."""
    if isinstance(test, And | Or):
        return replace(test, tests=tuple(with_each_test(each, change) for each in test.tests))
    return Not(with_each_test(test.test, change)) if isinstance(test, Not) else change(test)


def names_nobody(test: Test) -> bool:
    """No payment can meet it, since all that it named has been erased."""
    if isinstance(test, And | Or):
        return (any if isinstance(test, And) else all)(map(names_nobody, test.tests))
    return isinstance(test, OneOf) and not (test.texts or test.is_negated)


def without_emptied(test: Test) -> Test:
    """The same condition, without the alternatives that name nobody."""
    if isinstance(test, OneOf) and test.is_negated and not test.texts:
        return Not(Missing(test.name))
    if not isinstance(test, And | Or):
        return Not(without_emptied(test.test)) if isinstance(test, Not) else test
    parts = tuple(map(without_emptied, test.tests))
    if isinstance(test, Or):
        parts = tuple(each for each in parts if not names_nobody(each)) or parts
    return replace(test, tests=parts) if parts[1:] else parts[0]
