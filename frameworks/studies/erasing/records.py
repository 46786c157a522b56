"""Recording erased conversations, and recognising them when a file brings them again.

A participant's withdrawal is a `Removal` of the kind `CHAT`, and a manager's erasure is one of the
kind `ERASED`.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from frameworks.models import Chat, Context, Conversation, Removal, Study, Turn, match_key
from frameworks.models.rater import lineage
from frameworks.models.removal import keyed_hash
from frameworks.studies.replies import split, up_to_last_reply

Row = Conversation | Context

# Two people can write the same few words. A text of this many bytes is taken to be one person's.
# Bytes are counted because a Chinese character says as much as several letters.
_DISTINCT_BYTES = 80


def hash_of(turns: Sequence[Turn]) -> str:
    """Hash a conversation's words. Blank turns, as a package without texts has, give ""."""
    texts = [turn["text"] for turn in turns]
    return keyed_hash(*texts) if any(texts) else ""


def hash_of_id(key: str) -> str:
    """Hash an id, since an id can be a person's name. A new secret key does not change the hash."""
    return hashlib.sha256(match_key(key).encode(errors="replace")).hexdigest()


def opening_of(turns: Sequence[Turn]) -> Sequence[Turn]:
    """Return what the last reply answers, which is what a context holds."""
    return split(up_to_last_reply(turns))[0]


def record_withdrawal(study: Study, key: str, turns: Sequence[Turn], since: datetime) -> None:
    details = {"text": hash_of(turns), "since": since.isoformat()}
    Removal.objects.record(Removal.Kind.CHAT, match_key(key), study, **details)


def record_erasure(
    row: Row, texts: Iterable[str], since: datetime, is_site_wide: bool, keep_context: bool
) -> None:
    """Record a manager's erasure. A conversation and a context with one id share a record."""
    subject, kind = hash_of_id(row.key), Removal.Kind.ERASED
    earlier = Removal.objects.in_study(row.study).filter(kind=kind, subject=subject).first()
    was = earlier.details if earlier else {"texts": [], "of": []}
    Removal.objects.record(
        kind,
        subject,
        row.study,
        texts=sorted({*was["texts"], *texts}),
        of=sorted({*was["of"], row._meta.model_name}),
        since=since.isoformat(),
        is_site_wide=is_site_wide,
        keep_context=keep_context,
    )


def erased_from(study: Study) -> set[str]:
    """Return the `hash_of_id` of each conversation that a manager erased from the study."""
    own = Removal.objects.in_study(study).filter(kind=Removal.Kind.ERASED)
    return {one.subject for one in own if "conversation" in one.details["of"]}


def count_erased(study: Study) -> int:
    """Count the conversations that managers erased, here or before the study was exported."""
    return len(erased_from(study)) + study.origin.get("erased", 0)


class Erased:
    """Recognises withdrawn chats and erased conversations in imports and packages."""

    def __init__(self) -> None:
        self._studies: dict[str, set[str]] = defaultdict(set)  # lineages, by the hash of an id
        self._chats: set[str] = set()  # the ids of withdrawn chats
        self._chats_by_text: dict[str, set[str]] = defaultdict(set)
        self._texts: set[str] = set()  # the hashes of what managers erased
        for one in Removal.objects.filter(kind__in=[Removal.Kind.CHAT, Removal.Kind.ERASED]):
            subject = one.subject
            if one.kind == Removal.Kind.ERASED:
                self._texts.update(one.details["texts"])
            else:
                self._chats.add(subject)
                if text := one.details.get("text"):
                    self._chats_by_text[text].add(subject)
                subject = hash_of_id(subject)
            self._studies[subject].add(lineage(one.study_uid))

    def was_in(self, key: str, study_uid: object) -> bool:
        """Whether this id was erased from this study, or from a copy that a package made of it."""
        return lineage(str(study_uid)) in self._studies.get(hash_of_id(key), ())

    def has_id(self, key: str, study: Study) -> bool:
        """Whether `key` names an erased conversation here. It is for ids that `study` lacks."""
        if not self._studies or hash_of_id(key) not in self._studies:
            return False
        sources = (*(one.uid for one in study.rounds), *study.copied_from)
        return _is_unique(key) or any(self.was_in(key, uid) for uid in sources)

    def has_words(self, key: str, turns: Sequence[Turn]) -> bool:
        """Whether this is an erased conversation or a reply to an erased context, in any study."""
        if self.is_withdrawn_chat(key, turns):
            return True
        texts = (turns, opening_of(turns)) if self._texts else ()
        return any(_is_distinct(one) and hash_of(one) in self._texts for one in texts)

    def keeps_out(self, key: str, turns: Sequence[Turn], study: Study) -> bool:
        """Whether an import into the study must leave this conversation or context out."""
        if self.has_words(key, turns):
            return True
        return self.has_id(key, study) and not any(
            model.objects.filter(study=study.pk, match_key=match_key(key)).exists()
            for model in (Conversation, Context)
        )

    def is_withdrawn_chat(self, key: str, turns: Sequence[Turn]) -> bool:
        """Whether this is a withdrawn chat, and not another chat with the same id or words."""
        if _is_unique(key) and key in self._chats:
            return True
        ids = self._chats_by_text.get(hash_of(turns), ()) if self._chats_by_text else ()
        return bool(ids) and (match_key(key) in ids or not Chat.objects.filter(key=key).exists())


def _is_unique(key: str) -> bool:
    """Whether the id is a random one that Attune made for a chat.

    Any other id, such as 12, can also name an unrelated conversation in another file.
    """
    return bool(re.fullmatch(r"chat-[0-9a-f]{12}", key))


def _is_distinct(turns: Sequence[Turn]) -> bool:
    return sum(len(turn["text"].encode(errors="replace")) for turn in turns) >= _DISTINCT_BYTES
