"""Hashing tokens and other values that the database only has to recognise."""

import hashlib


def hashed(text: str) -> str:
    """Return the SHA-256 of a text.

    The hash is unsalted, so that a row can be looked up by it. Never use this for a password.
    """
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
