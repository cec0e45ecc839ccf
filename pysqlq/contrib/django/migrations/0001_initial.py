"""This makes no table. The queue's schema is installed after every migrate, by apps.py."""

from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    operations = (
        migrations.CreateModel(
            name="Dashboard",
            fields=[("id", models.BigAutoField(primary_key=True, serialize=False))],
            options={"managed": False, "base_manager_name": "objects", "default_permissions": ("view", "change")},
        ),
    )
