"""Accounts: how people get one, sign in, and are erased.

An account begins with a one-time link (`invitations.py`, `views.py`). `roles.py` makes managers and
analysts, `rights.py` says what they may do, and `link_limits.py` keeps their links within that.
`api_tokens.py` opens the API to them. `erasure.py` removes a rater's identity.
The settings plug `sessions.py`, `sign_in.py` and `proxy.py` into Django.
"""
