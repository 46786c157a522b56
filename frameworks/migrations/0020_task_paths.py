"""A queued task names its function by a Python path, so tasks follow the functions that moved."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

MOVED = {
    "frameworks.chats.replies.work": "frameworks.rating.chats.chatting.work",
    "frameworks.measuring.runs.work": "frameworks.metrics.measure.work",
}


def rewrite_paths(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    tasks = apps.get_model("django_tasks_database", "DBTaskResult").objects
    for old, new in MOVED.items():
        tasks.using(schema_editor.connection.alias).filter(task_path=old).update(task_path=new)


class Migration(migrations.Migration):
    dependencies = [("frameworks", "0019_first_removals")]

    operations = [
        migrations.RunPython(rewrite_paths),
        migrations.AlterField(
            model_name="submission",
            name="requests",
            field=models.TextField(
                blank=True,
                db_default="",
                help_text="The latest request of each open page, by which late ones are known.",
            ),
        ),
    ]
