from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

SENTENCE = "They withdrew, and asked that their ratings not be used."


def move_to_field(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The sentence may have replaced a manager's reason, which the rater's log still holds."""
    database = schema_editor.connection.alias
    raters = apps.get_model("frameworks", "Rater").objects.using(database).exclude(excluded_at=None)
    entries = apps.get_model("admin", "LogEntry").objects.using(database)
    log = entries.filter(
        content_type__app_label="frameworks",
        content_type__model="rater",
        change_message__regex="^(Excluded: |Reversed the exclusion)",
    )
    for rater in raters.filter(exclusion_reason=SENTENCE):
        last = log.filter(object_id=str(rater.pk)).order_by("pk").last()
        rater.forbids_use, rater.exclusion_reason = True, ""
        if last and last.change_message.startswith("Excluded: "):
            rater.exclusion_reason = last.change_message.removeprefix("Excluded: ")
            rater.excluded_at = last.action_time
        rater.save()


class Migration(migrations.Migration):
    dependencies = [
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("contenttypes", "0002_remove_content_type_name"),
        ("frameworks", "0008_repeats_and_contact"),
    ]

    operations = [migrations.RunPython(move_to_field, migrations.RunPython.noop)]
