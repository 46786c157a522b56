"""What a crowd participant is told when they have nothing to rate, and which code they get."""

from dataclasses import dataclass

from django.utils import timezone

from frameworks.models import Participant, Qualification, Status
from frameworks.rating import next_conversation
from frameworks.rating.qualification import waits_for_gold


@dataclass
class Ending:
    """A participant's situation, with the completion code and URL if they have earned them."""

    state: str
    code: str = ""
    url: str = ""

    @property
    def earns_code(self) -> bool:
        return self.state in ("finished", "screened out", "no work left")

    @property
    def may_go_on(self) -> bool:
        return self.state in ("working", "paused", "undecided")


def conclude(participant: Participant) -> Ending:
    """Return the participant's situation, with their completion code if they have earned one.

    The first time that they get a code, their `finished_at` is recorded.
    """
    link, state = participant.link, _state(participant)
    if not (ending := Ending(state)).earns_code:
        return ending
    if not participant.has_finished:
        participant.finished_at = timezone.now()
        participant.save(update_fields=["finished_at"])
    # Use the screened-out code and URL together, or the completion code and URL together. Never mix
    # the pairs, because each URL contains its code.
    if state != "finished" and (link.screened_out_code or link.screened_out_url):
        return Ending(state, link.screened_out_code, link.screened_out_url)
    return Ending(state, link.completion_code, link.completion_url)


def _state(participant: Participant) -> str:
    """Name the participant's situation. The page `finish.html` has a message for each name."""
    rater, study, state = participant.rater, participant.rater.study, participant.state
    if state in ("withdrew", "excluded"):
        return state
    if state == "undecided" and study.is_open:  # In a closed study, no manager can decide.
        return "undecided"
    has_worked = rater.submissions.filter(status=Status.SUBMITTED).exists()
    has_worked = has_worked or rater.chats.exclude(messages=None, withdrawn_at=None).exists()
    if (
        rater.is_chat_participant
        and study.chat_settings.is_out_of_tokens
        and not rater.chats.exists()
    ):
        return "no work"
    if rater.qualification == Qualification.FAILED:
        return "screened out" if has_worked else "no work"
    if participant.has_finished or not study.is_open or next_conversation.is_finished(rater):
        has_practised = rater.submissions.filter(status=Status.PRACTISED).exists()
        return "finished" if has_worked else "no work left" if has_practised else "no work"
    return "paused" if study.is_paused or waits_for_gold(rater) else "working"
