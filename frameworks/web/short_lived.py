"""Values that are kept for an hour, for the browser that knows their secret.

The values hold links, tokens and names. Each is encrypted with its secret, which is not stored, so
the database alone reveals none of them.
"""

import json
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from nacl.encoding import Base64Encoder
from nacl.secret import Aead

from frameworks.models import ShortLived

LIFETIME = timedelta(hours=1)


def reserve(secret: str) -> bool:
    """Reserve the secret, and return False if it is already in use.

    After a successful reservation, the caller must call `put` or `discard`.
    """
    try:
        with transaction.atomic():
            ShortLived.objects.create(key=_key(secret), expires_at=timezone.now() + LIFETIME)
    except IntegrityError:
        return False
    return True


def seconds_reserved(secret: str) -> float | None:
    """Return how many seconds ago the secret was reserved, or None unless it awaits its value."""
    row = _row(secret).filter(content="").first()
    return (timezone.now() - row.expires_at + LIFETIME).total_seconds() if row else None


def put(secret: str, value: Any) -> None:
    content = _cipher(secret).encrypt(json.dumps(value).encode(), encoder=Base64Encoder).decode()
    fields = {"content": content, "expires_at": timezone.now() + LIFETIME}
    ShortLived.objects.update_or_create(key=_key(secret), defaults=fields)


def get(secret: str) -> Any:
    """Return the value, or None if there is none yet or it has expired."""
    row = _row(secret).filter(expires_at__gt=timezone.now()).exclude(content="").first()
    if row is None:
        return None
    return json.loads(_cipher(secret).decrypt(row.content.encode(), encoder=Base64Encoder))


def discard(secret: str) -> None:
    _row(secret).delete()


def discard_expired() -> None:
    if (expired := ShortLived.objects.filter(expires_at__lte=timezone.now())).exists():
        expired.delete()


def _row(secret: str) -> QuerySet[ShortLived]:
    return ShortLived.objects.filter(key=_key(secret))


def _key(secret: str) -> str:
    return salted_hmac("short-lived key", secret, algorithm="sha256").hexdigest()


def _cipher(secret: str) -> Aead:
    return Aead(salted_hmac("short-lived content", secret, algorithm="sha256").digest())
