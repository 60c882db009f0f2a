"""Rules' conditions become trees of the rule language, and their long lists named ones."""

import re
from typing import Any

from django.db import migrations

ACTIONS = {"always": "review", "never": "allow"}
ENTITIES = ("customer", "card", "merchant", "device", "ip", "email", "address")
FIELDS = ("amount", "currency", "card_first6")
MOST_INLINE, SCALE = 10, 10_000


def comparable(text: str) -> str:
    if re.fullmatch(r"-?[0-9]+\.[0-9]*0", text):
        return text.rstrip("0").removesuffix(".")
    return text.casefold()


def as_test(condition: dict[str, Any], rule: Any, apps: Any, alias: str) -> dict[str, Any]:
    field, test, values = condition["field"], condition["test"], condition["values"]
    is_entity = bool(condition.get("is_entity")) or field in ENTITIES
    kind = "Entity" if is_entity else "Field" if field in FIELDS else "Attribute"
    name = {"node": kind, "name": field}

    def compared(operator: str, value: float) -> dict[str, Any]:
        number = {"node": "Number", "value": value / SCALE if field == "amount" else value}
        return {"node": "Comparison", "left": name, "operator": operator, "right": number}

    if test in ("at_least", "at_most"):
        return compared(">=" if test == "at_least" else "<=", values[0])
    is_negated = test == "not_in"
    if field == "amount":
        tests = [compared("!=" if is_negated else "==", each) for each in values]
        return (
            tests[0] if len(tests) == 1 else {"node": "And" if is_negated else "Or", "tests": tests}
        )
    stored = values if is_entity else map(comparable, values)
    texts = dict(zip(stored, condition["shown"], strict=True))
    if len(texts) <= MOST_INLINE:
        return {
            "node": "OneOf",
            "name": name,
            "texts": list(texts.items()),
            "is_negated": is_negated,
        }

    lists = apps.get_model("policy", "NamedList").objects.using(alias)
    named = lists.create(name=f"{rule.name[:60]} ({lists.count() + 1})", entity=field * is_entity)
    entry = apps.get_model("policy", "ListEntry")
    entry.objects.using(alias).bulk_create(
        entry(
            named_list=named,
            value=value,
            shown=shown,
            added_by=rule.created_by,
            added_at=rule.created_at,
        )
        for value, shown in texts.items()
    )
    listed = {"list_id": named.pk, "title": named.name, "is_of_entities": is_entity}
    return {"node": "InList", "name": name, "is_negated": is_negated} | listed


def translate(apps: Any, editor: Any) -> None:
    alias = editor.connection.alias
    rules = apps.get_model("policy", "Rule").objects.using(alias)
    for rule in rules.order_by("pk"):
        tests = [as_test(each, rule, apps, alias) for each in rule.condition]
        condition = tests[0] if len(tests) == 1 else {"node": "And", "tests": tests}
        rules.filter(pk=rule.pk).update(condition=condition, action=ACTIONS[rule.action])
    hits = apps.get_model("policy", "RuleHit").objects.using(alias).values("transaction")
    decisions = apps.get_model("transactions", "Decision").objects.using(alias)
    for old, new in ACTIONS.items():
        decisions.filter(pk__in=hits, ruling=old).update(ruling=new)


class Migration(migrations.Migration):
    dependencies = [("policy", "0007_rule_language")]

    operations = [migrations.RunPython(translate)]
