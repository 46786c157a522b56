from django.db import migrations, models

FAILURES = [
    ("refusal", "filtered or refused"),
    ("truncated", "prompt truncated"),
    ("cut_off", "cut off"),
    ("off_scale", "not an allowed answer"),
    ("unreadable", "Unreadable"),
    ("error", "Error"),
]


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
        migrations.AlterField(
            model_name="judgereply",
            name="failure",
            field=models.CharField(blank=True, choices=FAILURES, max_length=10),
        ),
        migrations.AlterField(
            model_name="generatedreply",
            name="failure",
            field=models.CharField(blank=True, choices=FAILURES, max_length=10),
        ),
    ]
