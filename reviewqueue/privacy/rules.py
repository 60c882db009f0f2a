"""Taking a person out of rules and lists."""

import re
from dataclasses import replace

from reviewqueue.alerts.models import Alert
from reviewqueue.database.selects import among
from reviewqueue.database.writing import update_column
from reviewqueue.policy.models import (
    MAX_RULE_NAME_LENGTH,
    ListEntry,
    NamedList,
    Queue,
    Rule,
    RuleBacktest,
)
from reviewqueue.policy.rules import syntax as s
from reviewqueue.policy.rules.changes import end_rule, rewrite
from reviewqueue.policy.rules.wording import as_text
from reviewqueue.privacy.records import ERASED
from reviewqueue.transactions.entities import entity_value
from reviewqueue.transactions.entity_types import EntityType

Details = dict[EntityType, set[str]]


def leave_rules(details: Details, mention: re.Pattern[str], actor: str) -> int:
    """Counts the rules, queues and lists that named them."""
    RuleBacktest.objects.all().delete()
    rules: list[Rule | Queue] = [*Rule.objects.order_by("pk"), *Queue.objects.all()]
    erasure = _Erasure(details, mention)
    tested = [x for rule in rules for x in s.nodes_in(rule.test) if isinstance(x, s.InList)]
    count = sum(erasure.leave_list(each, tested) for each in NamedList.objects.all())
    for rule in rules:
        test, name = s.with_each_test(rule.test, erasure.without_them), erasure.renamed(rule.name)
        if (test, name) != (rule.test, rule.name):
            count += 1
            rewrite(rule, s.without_emptied(test), name)
        if isinstance(rule, Queue):
            continue
        if name != rule.name:
            _rename_in_reasons(rule, name)
        if s.names_nobody(test):
            end_rule(rule, actor=actor)
    return count


class _Erasure:
    def __init__(self, details: Details, mention: re.Pattern[str]) -> None:
        self._details, self._mention = details, mention
        self._by_name = {entity.name: values for entity, values in details.items()}

    def renamed(self, name: str, room: int = MAX_RULE_NAME_LENGTH) -> str:
        return self._mention.sub(ERASED, name)[:room]

    def without_them(self, test: s.Test) -> s.Test:
        match test:
            case s.OneOf(name, texts):
                return replace(
                    test, texts=tuple(x for x in texts if not self._is_theirs(name, x[0]))
                )
            case s.TextTest(name, _, text) if self._mention.search(text):
                return s.OneOf(name, ())
            case s.Comparison(s.Attribute() as name, "==" | "!=" as sign, s.Number() as number):
                if self._is_theirs(name, as_text(number)):
                    return s.OneOf(name, (), sign == "!=")
            case s.InList(list_id=pk, title=title):
                return replace(test, title=self._title(pk, title))
        return test

    def leave_list(self, named: NamedList, tested: list[s.InList]) -> bool:
        entries = named.entries.all()
        if named.entity:
            theirs = entries.filter(among("value", self._by_name.get(named.entity, ())))
        else:
            names = {x.name for x in tested if x.list_id == named.pk} | {s.Attribute("")}
            values = entries.values_list("value", flat=True)
            found = [x for x in values if any(self._is_theirs(name, x) for name in names)]
            theirs = entries.filter(among("value", found))
        count, _ = theirs.delete()
        reasons = entries.exclude(reason="").values_list("pk", "reason")
        scrubbed = [
            (pk, self._mention.sub(ERASED, x)) for pk, x in reasons if self._mention.search(x)
        ]
        update_column(ListEntry, "reason", scrubbed)
        title = self._title(named.pk, named.name)
        NamedList.objects.filter(pk=named.pk).update(name=title)
        return bool(count or scrubbed or title != named.name)

    def _title(self, pk: int, title: str) -> str:
        return f"{self.renamed(title, 60)} ({pk})" if self._mention.search(title) else title

    def _is_theirs(self, name: s.Name, value: str) -> bool:
        if not isinstance(name, s.Attribute):
            return isinstance(name, s.Entity) and value in self._by_name.get(name.name, ())
        # A test on the attribute has their value as it was typed.
        held = (x for x in self._details if x.holders([name.name]))
        is_held = any(entity_value(each, value) in self._details[each] for each in held)
        return is_held or bool(self._mention.fullmatch(value))


def _rename_in_reasons(rule: Rule, name: str) -> None:
    """Of the alerts that it raised, which may be other people's."""
    for alert in Alert.objects.filter(transaction__rulehit__rule=rule).only("reasons").iterator():
        reasons = [each | {"text": each["text"].replace(rule.name, name)} for each in alert.reasons]
        Alert.objects.filter(pk=alert.pk).update(reasons=reasons)
