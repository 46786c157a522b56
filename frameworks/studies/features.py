"""Which of the optional features a study uses. The admin shows a feature's pages only then."""

from django.db.models import Exists, OuterRef

from frameworks.models import Assistant, Context, MeasuringRun, Metric, Questionnaire, Study


def used_by(study: Study) -> set[str]:
    """Return those of "generating", "measuring" and "questionnaires" that the study uses.

    A study uses a feature while it holds something that belongs to the feature, so there is no
    switch to set. Generated replies are made to be measured, so generating brings measuring with
    it. This takes one query, whatever the study's size.
    """
    tables = (Context, Assistant, Metric, MeasuringRun, Questionnaire)
    has_rows = (Exists(table._default_manager.filter(study=OuterRef("pk"))) for table in tables)
    found = Study.objects.filter(pk=study.pk).values_list(*has_rows).first() or ()
    held = {table for table, has_any in zip(tables, found, strict=False) if has_any}
    # In a study with chats, assistants talk to participants and generate nothing.
    generates = not study.has_chats and bool(held & {Context, Assistant})
    uses = {
        "generating": generates,
        "measuring": generates or bool(held & {Metric, MeasuringRun}),
        "questionnaires": study.has_chats or Questionnaire in held,
    }
    return {name for name, is_used in uses.items() if is_used}
