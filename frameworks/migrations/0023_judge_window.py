from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("frameworks", "0022_types_of_question"),
    ]

    operations = [
        migrations.AddField(
            model_name="judge",
            name="window",
            field=models.PositiveSmallIntegerField(
                help_text="The earlier turns shown with a turn. Empty shows the whole text.",
                null=True,
            ),
        ),
    ]
