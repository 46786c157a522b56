"""Accounts: how people get one, sign in, and are erased.

An account begins with a one-time link (`invitations.py`, `views.py`). `roles.py` makes managers and
analysts, `rights.py` says what they may do, and `link_limits.py` keeps their links within that.
`passwords.py` records who may know a password, `api_tokens.py` opens the API, and `erasure.py`
removes a rater's identity. The settings plug `sessions.py`, `sign_in.py` and `proxy.py` into
Django.
"""
