"""Where a study's text may go: within the study's limit, and where its participants were told.

`ModelClient` asks these rules itself. Other code asks them only to refuse early, or to offer less.
"""

from collections import defaultdict

from django.db.models import Q, QuerySet

from frameworks.llm import endpoints
from frameworks.llm.endpoints import Endpoint
from frameworks.models import Activity, Chat, Consent, Study
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import endpoint_limit
from frameworks.wording import counted


def allowed(study: Study) -> dict[str, Endpoint]:
    """Return those of the site's endpoints that are within the study's limit."""
    return {name: one for name, one in endpoints.endpoints().items() if study.may_send_to(name)}


def require_within_limit(study: Study, name: str) -> None:
    """Refuse an endpoint that is outside the study's limit, as the database has it now."""
    limits = list(Study.objects.filter(pk=study.pk).values_list("endpoints", flat=True))
    if not limits:
        raise Refusal(f"The study {study.slug} has been deleted.")
    if limits[0] is not None and name not in limits[0]:
        raise Refusal(
            f"This study's text may go to {endpoint_limit.in_words(limits[0])}, so nothing is sent "
            f"to {name}. A site-wide manager can change that under Settings."
        )


def require_allowed(study: Study, endpoint: Endpoint) -> None:
    """Refuse to send the study's stored conversations beyond its limit or its consents."""
    require_within_limit(study, endpoint.name)
    if count := count_untold(study, endpoint.host, was_promised=True):
        raise Refusal(
            f"The consent of {counted(count, 'participant')} names every host that their chats may "
            f"go to, and {endpoint.host} is not among them. The chats can go to "
            f"{endpoint_limit.in_words(_agreed_by_all(study))}. Participants who come back are "
            "asked again once their study has a judge or an assistant at that host."
        )


def turn_consents_into_limit(study: Study) -> None:
    """Limit a study and its copies to the endpoints that all of its participants were told of.

    Call this in the transaction that deletes a study. Its consents go, but copies of chats remain.
    """
    locks.lock_site()
    locks.lock_all_writes(study)
    if any(was_promised for _, was_promised in _told(Study.objects.filter(pk=study.pk))):
        limit = _agreed_by_all(study)
        endpoint_limit.change(study, limit, may_widen=False)
        for copy in study.copies:
            endpoint_limit.narrow(copy, limit)


def count_untold(study: Study, host: str, *, was_promised: bool) -> int:
    """Count the participants whose chats the study may hold, and whose consent lacks this host.

    `was_promised` chooses those who were told that the list of hosts is complete, or the others.
    """
    sources = Study.objects.filter(Q(pk=study.pk) | Q(uid__in=study.copied_from))
    return sum(host not in hosts and own == was_promised for hosts, own in _told(sources))


def _agreed_by_all(study: Study) -> list[str]:
    """Name the endpoints within the study's limit that no participant's consent rules out."""
    return sorted(
        name
        for name, one in allowed(study).items()
        if not count_untold(study, one.host, was_promised=True)
    )


def _told(studies: QuerySet[Study]) -> list[tuple[set[str], bool]]:
    """List the hosts that each participant with a chat agreed to, and whether those were all."""
    chats = Chat.objects.filter(rater__study__in=studies, conversation__isnull=False)
    consents = Consent.objects.filter(rater__in=chats.values("rater"))
    told, promised = defaultdict[int, set[str]](set), set()
    for rater, hosts, is_complete in consents.values_list("rater", "hosts", "names_every_host"):
        if hosts:
            told[rater].update(hosts)
            if is_complete:
                promised.add(rater)
    return [(hosts, rater in promised) for rater, hosts in told.items()]


def record_sending(study: Study, endpoint: Endpoint, what: str) -> None:
    """Add a line to the study's activity, once for a whole run."""
    detail = f"Began to send {what} to the endpoint {endpoint.name} at {endpoint.host}."
    Activity.record(study, Activity.Action.SENT, detail)
