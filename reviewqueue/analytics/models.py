"""All of this is derived, so backups leave it out. A series that is deleted is built again."""

from django.db import models

from reviewqueue.registry.models import ModelVersion


class Series(models.Model):
    """The rollups of every payment by its decision, or of a version's other scores."""

    name = models.CharField(max_length=30, unique=True)
    version = models.ForeignKey(ModelVersion, models.CASCADE, null=True)
    # What it was built for. If that changes, it is built again.
    basis = models.TextField()
    # How far each stream of changes has been read, as `changes.Cursors`.
    cursors = models.JSONField(null=True)
    # Rises with each commit, so that of two writers only one goes on.
    revision = models.BigIntegerField(default=0)
    pattern_members = models.BinaryField(default=b"")


class ChargebackList(models.Model):
    """Packed `Chargebacks`, kept current with the series of decisions."""

    series = models.OneToOneField(Series, models.CASCADE, primary_key=True)
    content = models.BinaryField()


class DailyRollup(models.Model):
    """One day's live payments, or its history."""

    series = models.ForeignKey(Series, models.CASCADE, db_index=False)
    period = models.IntegerField()
    # One packed `rollups.Totals`, and packed `Payments`.
    totals = models.BinaryField()
    cells = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["series", "period"], name="one_rollup_a_day")
        ]


class Page(models.Model):
    """Some of a day's payments, packed: a run of scores, or one level of the day's sample."""

    series = models.ForeignKey(Series, models.CASCADE, db_index=False)
    period = models.IntegerField()
    # 0 for a run of scores.
    level = models.SmallIntegerField()
    # The id of its first payment.
    key = models.BigIntegerField()
    lowest_score = models.FloatField()
    highest_score = models.FloatField()
    largest_amount = models.FloatField()
    digest = models.CharField(max_length=32)
    content = models.BinaryField()

    class Meta:
        # It holds all that pages are chosen by, so that choosing reads none of them.
        indexes = [
            models.Index(
                fields=[
                    *("series", "level", "period", "key"),
                    *("lowest_score", "highest_score", "largest_amount", "digest"),
                ],
                name="pages_by_day",
            )
        ]


class RuleSet(models.Model):
    """Review rules that some payment met together."""

    # Their ids, ascending, with spaces between.
    rules = models.TextField(unique=True)
