"""In 0.2.0 this dropped foreign keys on PostgreSQL. `transactions.0012` restores them."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("registry", "0002_integration"), ("transactions", "0005_unchecked_references")]
