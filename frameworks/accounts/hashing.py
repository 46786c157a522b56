"""What the database keeps in place of a token, or of anything else that it need only recognise."""

import hashlib


def hashed(text: str) -> str:
    """Quick and unsalted, so that a row can be found by it. That makes it unfit for a password."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
