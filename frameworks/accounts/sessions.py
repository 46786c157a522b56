"""Django's session store and sign-in backend, with their reads in plain SQL.

Every request reads a session and an account. Through the ORM, those two reads took a third of the
time needed to save a rating.
"""

from typing import Any

from django.contrib.auth import backends
from django.contrib.auth.models import User
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from frameworks.models.database import sql


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        source = f"{Session._meta.db_table} WHERE session_key = %s"
        for (session,) in sql.load((Session,), source, self.session_key):
            if session.expire_date > timezone.now():
                return self.decode(session.session_data)
        return super().load()


class Backend(backends.ModelBackend):
    def authenticate(
        self, request: Any, username: str | None = None, password: str | None = None, **more: Any
    ) -> User | None:
        """Match the username in any case, since phones capitalise the first letter typed."""
        alike = User.objects.filter(username__iexact=username).values_list("username", flat=True)
        stored = alike[0] if len(alike) == 1 else username
        return super().authenticate(request, stored, password, **more)

    def get_user(self, user_id: Any) -> User | None:
        found = sql.load((User,), f"{User._meta.db_table} WHERE id = %s", user_id)
        return next((user for (user,) in found if self.user_can_authenticate(user)), None)
