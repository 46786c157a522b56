from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("frameworks", "0007_count_conversations"),
    ]

    operations = [
        migrations.CreateModel(
            name="ShortLived",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                (
                    "content",
                    models.TextField(blank=True, help_text="Empty until the value is known."),
                ),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.AddField(
            model_name="rater",
            name="forbids_use",
            field=models.BooleanField(
                default=False,
                help_text="They asked that their ratings not be used, which excludes them.",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="contact",
            field=models.CharField(blank=True, help_text="Whom raters can ask.", max_length=200),
        ),
        migrations.AddField(
            model_name="submission",
            name="requests",
            field=models.TextField(
                blank=True,
                db_default="",
                help_text="The last one stored of each page: see `request_order`.",
            ),
        ),
        migrations.AlterField(
            model_name="rater",
            name="exclusion_reason",
            field=models.TextField(blank=True, help_text="A manager's, if one excluded them."),
        ),
    ]
