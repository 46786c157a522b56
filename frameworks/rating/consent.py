"""What a rater must agree to before they take part, and whether they have agreed.

The page that asks is `views.consent`. A crowd worker agrees while joining: see `crowd.views.enter`.
"""

from contextlib import suppress

from django.db.models import TextField, Value

from frameworks.accounts.hashing import hashed
from frameworks.llm import destinations
from frameworks.metrics.listed_models import listed_models
from frameworks.models import Judge, Rater, Study
from frameworks.refusal import Refusal


def needs_consent(rater: Rater) -> bool:
    """Whether the rater has yet to agree to the study's present consent text.

    A participant in chats must also have agreed to every host that their messages may be sent to,
    even if the study has no consent text.
    """
    text = rater.study.consent
    if not rater.is_chat_participant:
        return bool(text.strip()) and not rater.consents.filter(text=text).exists()
    given = rater.consents.filter(text=text) if text.strip() else rater.consents.all()
    hosts = set(chat_hosts(rater.study))
    return not any(hosts.issubset(agreed) for agreed in given.values_list("hosts", flat=True))


def chat_hosts(study: Study) -> list[str]:
    """List the hosts that a participant's messages may be sent to, for a reply or to be rated.

    Those are the hosts of the study's assistants and judges, of the site's embeddings, and of any
    endpoint that the study's limit names. All assistants count, so that a participant cannot tell
    which one they were given.
    """
    if not study.has_chats:
        return []
    judges = Judge.objects.filter(rater__study=study).annotate(host=Value("", TextField()))
    assistants, judged = (
        rows.order_by().values_list("endpoint", "host") for rows in (study.assistants.all(), judges)
    )
    used = list(assistants.union(judged))
    hosts = {host for name, host in used if host and study.may_send_to(name)}
    # A faulty file must not stop participants. No chat is sent to a host that goes unnamed here.
    with suppress(Refusal):
        names = {name for name, host in used if not host} | set(study.endpoints or ())
        with suppress(Refusal):
            names |= {model.endpoint for model in listed_models()}
        hosts |= {one.host for name, one in destinations.allowed(study).items() if name in names}
    return sorted(hosts)


def consent_digest(text: str, hosts: list[str]) -> str:
    """Return a digest of the text and the hosts that a consent page shows.

    The form sends the digest back, so that nobody agrees to a text that changed while they read it.
    """
    return hashed("\n".join([text, *hosts]))
