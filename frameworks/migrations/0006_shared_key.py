from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("frameworks", "0005_panel_apart"),
    ]

    operations = [
        migrations.CreateModel(
            name="SharedKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("value", models.TextField()),
            ],
        ),
    ]
