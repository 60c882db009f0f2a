from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("policy", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="StartingCosts",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("review_cost", models.BigIntegerField()),
                ("false_alarm_cost", models.BigIntegerField()),
                ("fraud_fee", models.BigIntegerField()),
                ("loss_rate", models.FloatField()),
                ("daily_capacity", models.PositiveIntegerField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AlterField(
            model_name="policy",
            name="basis",
            field=models.CharField(
                choices=[
                    ("cost", "Lowest total cost"),
                    ("recall", "Best precision at a target recall"),
                    ("precision", "Best recall at a target precision"),
                    ("f1", "Best F1"),
                    ("manual", "Set by hand"),
                    ("top_share", "Top 1%, for want of labels"),
                    ("capacity", "Raised to fit daily capacity"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="policy",
            name="objective",
            field=models.CharField(
                choices=[
                    ("cost", "Lowest total cost"),
                    ("recall", "Best precision at a target recall"),
                    ("precision", "Best recall at a target precision"),
                    ("f1", "Best F1"),
                    ("manual", "By hand"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="policy",
            name="rule",
            field=models.CharField(
                choices=[("score", "By score"), ("saving", "By expected saving")], max_length=10
            ),
        ),
    ]
