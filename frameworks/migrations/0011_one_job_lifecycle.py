import django.utils.timezone
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def carry_over(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Fill the jobs' new fields, and move the judges' tasks to a queue of their own."""
    database = schema_editor.connection.alias
    for job in apps.get_model("frameworks", "Job").objects.using(database):
        job.restarts = job.result.get("revivals", 0)
        job.message = job.result.get("error", "") if job.state == "failed" else ""
        job.save(update_fields=["restarts", "message"])
    tasks = apps.get_model("django_tasks_database", "DBTaskResult").objects.using(database)
    tasks.filter(task_path="frameworks.judges.runs.work").update(queue_name="judges")


class Migration(migrations.Migration):
    dependencies = [
        ("django_tasks_database", "0021_conditional_partial_index_ordering"),
        ("frameworks", "0010_truncated_prompts"),
    ]

    operations = [
        migrations.RenameField(
            model_name="job",
            old_name="is_long",
            new_name="in_background",
        ),
        migrations.AddField(
            model_name="job",
            name="message",
            field=models.TextField(blank=True, help_text="Why it has paused or ended early."),
        ),
        migrations.AddField(
            model_name="job",
            name="restarts",
            field=models.PositiveIntegerField(
                default=0, help_text="In a row, after a worker died."
            ),
        ),
        migrations.AddField(
            model_name="judgerun",
            name="restarts",
            field=models.PositiveIntegerField(
                default=0, help_text="In a row, after a worker died."
            ),
        ),
        migrations.AddField(
            model_name="judgerun",
            name="share",
            field=models.FloatField(
                default=0, help_text="How much of that stage is done, from 0 to 1."
            ),
        ),
        migrations.AddField(
            model_name="judgerun",
            name="stage",
            field=models.CharField(blank=True, help_text="What it is doing now.", max_length=200),
        ),
        migrations.AlterField(
            model_name="job",
            name="share",
            field=models.FloatField(
                default=0, help_text="How much of that stage is done, from 0 to 1."
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="stage",
            field=models.CharField(blank=True, help_text="What it is doing now.", max_length=200),
        ),
        migrations.AlterField(
            model_name="job",
            name="state",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                    ("stopped", "Stopped"),
                    ("cancelled", "Cancelled"),
                ],
                default="waiting",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="updated_at",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="Its latest heartbeat."
            ),
        ),
        migrations.AlterField(
            model_name="judgerun",
            name="attempt",
            field=models.PositiveIntegerField(
                default=0, help_text="Only the latest attempt may write."
            ),
        ),
        migrations.AlterField(
            model_name="judgerun",
            name="in_background",
            field=models.BooleanField(default=False, help_text="Whether a worker does it."),
        ),
        migrations.AlterField(
            model_name="judgerun",
            name="message",
            field=models.TextField(blank=True, help_text="Why it has paused or ended early."),
        ),
        migrations.AlterField(
            model_name="judgerun",
            name="state",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                    ("stopped", "Stopped"),
                    ("cancelled", "Cancelled"),
                ],
                default="waiting",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="judgerun",
            name="updated_at",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="Its latest heartbeat."
            ),
        ),
        migrations.AlterField(
            model_name="study",
            name="with_text",
            field=models.PositiveIntegerField(
                default=0,
                editable=False,
                help_text="Counted by `bump_revision`, since every rating page shows it.",
            ),
        ),
        migrations.RunPython(carry_over, migrations.RunPython.noop),
    ]
