"""Accounts: how people get one, sign in, and are erased.

An account begins with a one-time link (`invitations.py`, `views.py`). `roles.py` makes managers and
analysts, and `tokens.py` gives them access to the API. `erasure.py` removes a rater's identity.
The settings plug `sessions.py`, `sign_in.py` and `proxy.py` into Django.
"""
