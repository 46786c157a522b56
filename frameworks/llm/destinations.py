"""Where a study's text may go: within the study's limit, and where its participants were told.

`ModelClient` asks these rules itself. Other code asks them only to refuse early, or to offer less.
"""

from collections import defaultdict

from django.db.models import Q

from frameworks.llm import endpoints
from frameworks.llm.endpoints import Endpoint
from frameworks.models import Activity, Chat, Consent, Study
from frameworks.refusal import Refusal
from frameworks.studies.endpoint_limit import in_words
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
            f"This study's text may go to {in_words(limits[0])}, so nothing is sent to {name}. "
            "A site-wide manager can change that under Settings."
        )


def require_allowed(study: Study, endpoint: Endpoint) -> None:
    """Refuse to send the study's stored conversations beyond its limit or its consents."""
    require_within_limit(study, endpoint.name)
    if count := count_untold(study, endpoint.host, was_promised=True):
        raise Refusal(
            f"The consent of {counted(count, 'participant')} names every host that their chats may "
            f"go to, and {endpoint.host} is not among them. Choose an endpoint at a host that they "
            "were told of, or wait until they have agreed again."
        )


def count_untold(study: Study, host: str, *, was_promised: bool) -> int:
    """Count the participants whose chats the study may hold, and whose consent lacks this host.

    `was_promised` chooses those who were told that the list of hosts is complete, or the others.
    """
    sources = Study.objects.filter(Q(pk=study.pk) | Q(uid__in=study.copied_from), has_chats=True)
    chats = Chat.objects.filter(rater__study__in=sources, conversation__isnull=False)
    consents = Consent.objects.filter(rater__in=chats.values("rater"))
    told, promised = defaultdict[int, set[str]](set), set()
    for rater, hosts, is_complete in consents.values_list("rater", "hosts", "names_every_host"):
        if hosts:
            told[rater].update(hosts)
            promised |= {rater} if is_complete else set()
    return sum(host not in own and (pk in promised) == was_promised for pk, own in told.items())


def record_sending(study: Study, endpoint: Endpoint, what: str) -> None:
    """Add a line to the study's activity, once for a whole run."""
    detail = f"Began to send {what} to the endpoint {endpoint.name} at {endpoint.host}."
    Activity.record(study, Activity.Action.SENT, detail)
