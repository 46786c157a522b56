"""What a rater must agree to before they take part, and whether they have agreed.

The page that asks is `views.consent`. A crowd worker agrees while joining: see `crowd.views.enter`.
"""

from frameworks.accounts.hashing import hashed
from frameworks.models import Rater, Study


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
    """List the hosts that a participant's messages may be sent to.

    The hosts of all assistants are listed, so that a participant cannot tell which assistant they
    were given.
    """
    return study.assistants.hosts() if study.has_chats else []


def consent_digest(text: str, hosts: list[str]) -> str:
    """Return a digest of the text and the hosts that a consent page shows.

    The form sends the digest back, so that nobody agrees to a text that changed while they read it.
    """
    return hashed("\n".join([text, *hosts]))
