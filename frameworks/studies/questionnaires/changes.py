"""Adding, changing and deleting a study's questionnaires. No change may make an answer invalid."""

from django.conf import settings
from django.db import transaction

from frameworks.models import Questionnaire, Study, When
from frameworks.models.chat import PARTICIPANT
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies.questionnaires.content import Content, written
from frameworks.studies.questionnaires.format import parse
from frameworks.studies.toml_files import Fields, parsed_file
from frameworks.wording import quoted

_RESERVED = ("system", PARTICIPANT)  # Every chat has these fields.


def shipped(when: str) -> Fields:
    """Return the built-in questionnaire for the moment `when`, such as intake or exit."""
    path = settings.ASSETS_DIR / "fixtures" / "questionnaires" / f"{when}.toml"
    return parsed_file(path.name, path.read_bytes(), parse)


@transaction.atomic
def save(study: Study, when: str, document: Fields) -> Questionnaire:
    """Store a parsed document, in place of the study's questionnaire with the same key."""
    locks.lock_all_writes(study)
    if when not in When.values:
        raise Refusal("Choose when it is asked.")
    if when != When.INTAKE and not study.has_chats:
        raise Refusal("Nobody chats in this study, so it can only have an intake.")
    key, content = document["key"], Content(document)
    _require_free_field_names(study, key, content)
    if stored := study.questionnaires.filter(key=key).first():
        _require_answers_to_fit(stored, when, content)
    questionnaire, _ = study.questionnaires.update_or_create(
        key=key, defaults={"when": when, "document": document}
    )
    _record_change(study)
    return questionnaire


@transaction.atomic
def delete(questionnaire: Questionnaire) -> None:
    """Delete a questionnaire, with all answers to it."""
    locks.lock_all_writes(questionnaire.study)
    questionnaire.delete()
    _record_change(questionnaire.study)


def _record_change(study: Study) -> None:
    study.has_intake = study.questionnaires.filter(when=When.INTAKE).exists()
    study.save(update_fields=["has_intake"])
    study.bump_revision(everything=study.has_chats)


def _require_free_field_names(study: Study, key: str, content: Content) -> None:
    taken = dict.fromkeys(_RESERVED, "every chat")
    for other in study.questionnaires.exclude(key=key):
        taken |= dict.fromkeys(Content(other.document).field_keys, f"the questionnaire {other}")
    for name in content.field_keys:
        if name in taken:
            raise Refusal(
                f"Results are compared by the key {name}, and {taken[name]} already has it. "
                "Give the question or score another key."
            )


def _require_answers_to_fit(stored: Questionnaire, when: str, new: Content) -> None:
    old = Content(stored.document)
    for answers in stored.responses.values_list("answers", flat=True):
        if when != stored.when:
            raise Refusal(f"{stored} has answers, so it stays at {stored.when}. Give another key.")
        for key, answer in answers.items():
            before, after = old.items[key], new.items.get(key)
            if after is None or after.type != before.type:
                fault = "be removed, or get another key or type"
            elif before.type == "scale" and before.points != after.points:
                fault = "get another scale"
            elif not after.fits(answer):
                fault = f"stop taking {quoted(written(answer))}"
            else:
                continue
            raise Refusal(f"The question {key} has been answered, so it cannot {fault}.")
