"""Taking a person out of rules and lists."""

import re
from dataclasses import replace

from django.db.models import Max, QuerySet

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
from reviewqueue.privacy.records import ERASED, without
from reviewqueue.transactions.entities import entity_value
from reviewqueue.transactions.entity_types import EntityType

Details = dict[EntityType, set[str]]


class RuleErasure:
    """Make it before taking the lock, since it reads every list, and `erase` under it."""

    def __init__(self, details: Details, mention: re.Pattern[str]) -> None:
        self._details, self._mention = details, mention
        self._by_name = {entity.name: values for entity, values in details.items()}
        self._tested = [
            x for rule in _rules() for x in s.nodes_in(rule.test) if isinstance(x, s.InList)
        ]
        self._last_entry = ListEntry.objects.aggregate(last=Max("pk", default=0))["last"]
        self._suspects = {
            named.pk: {
                *self._their_texts(named, named.entries.all()),
                *(pk for pk, _ in self._scrubbed(named.entries.all())),
            }
            for named in NamedList.objects.all()
        }

    def erase(self, actor: str) -> int:
        """Counts the rules, queues and lists that named them."""
        RuleBacktest.objects.all().delete()
        count = sum(map(self._leave_list, NamedList.objects.all()))
        for rule in _rules():
            test, name = s.with_each_test(rule.test, self._without_them), self._renamed(rule.name)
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

    def _renamed(self, name: str, room: int = MAX_RULE_NAME_LENGTH) -> str:
        return self._mention.sub(ERASED, name)[:room]

    def _without_them(self, test: s.Test) -> s.Test:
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

    def _leave_list(self, named: NamedList) -> bool:
        since = ListEntry.objects.filter(pk__gt=self._last_entry).values_list("pk", "named_list")
        suspects = [*self._suspects.get(named.pk, ()), *(pk for pk, on in since if on == named.pk)]
        entries = ListEntry.objects.filter(among("pk", suspects))
        if named.entity:
            theirs = named.entries.filter(among("value", self._by_name.get(named.entity, ())))
        else:
            theirs = ListEntry.objects.filter(among("pk", self._their_texts(named, entries)))
        count, _ = theirs.delete()
        update_column(ListEntry, "reason", scrubbed := self._scrubbed(entries))
        title = self._title(named.pk, named.name)
        NamedList.objects.filter(pk=named.pk).update(name=title)
        return bool(count or scrubbed or title != named.name)

    def _their_texts(self, named: NamedList, entries: QuerySet[ListEntry]) -> list[int]:
        if named.entity:
            return []
        names = {x.name for x in self._tested if x.list_id == named.pk} | {s.Attribute("")}
        values = entries.values_list("pk", "value")
        return [pk for pk, value in values if any(self._is_theirs(x, value) for x in names)]

    def _scrubbed(self, entries: QuerySet[ListEntry]) -> list[tuple[int, str]]:
        return without(self._mention, entries.exclude(reason="").values_list("pk", "reason"))

    def _title(self, pk: int, title: str) -> str:
        return f"{self._renamed(title, 60)} ({pk})" if self._mention.search(title) else title

    def _is_theirs(self, name: s.Name, value: str) -> bool:
        if not isinstance(name, s.Attribute):
            return isinstance(name, s.Entity) and value in self._by_name.get(name.name, ())
        # A test on the attribute has their value as it was typed.
        held = (x for x in self._details if x.holders([name.name]))
        is_held = any(entity_value(each, value) in self._details[each] for each in held)
        return is_held or bool(self._mention.fullmatch(value))


def _rules() -> list[Rule | Queue]:
    return [*Rule.objects.order_by("pk"), *Queue.objects.all()]


def _rename_in_reasons(rule: Rule, name: str) -> None:
    """Of the alerts that it raised, which may be other people's."""
    for alert in Alert.objects.filter(transaction__rulehit__rule=rule).only("reasons").iterator():
        reasons = [each | {"text": each["text"].replace(rule.name, name)} for each in alert.reasons]
        Alert.objects.filter(pk=alert.pk).update(reasons=reasons)
