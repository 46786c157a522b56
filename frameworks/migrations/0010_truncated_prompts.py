from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("frameworks", "0009_forbids_use"),
    ]

    operations = [
        migrations.AlterField(
            model_name="judgereply",
            name="failure",
            field=models.CharField(
                blank=True,
                choices=[
                    ("refusal", "filtered or refused"),
                    ("truncated", "prompt truncated"),
                    ("cut_off", "cut off"),
                    ("off_scale", "off the scale"),
                    ("unreadable", "Unreadable"),
                    ("error", "Error"),
                ],
                max_length=10,
            ),
        ),
    ]
