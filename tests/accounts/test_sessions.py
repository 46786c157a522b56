from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone


def test_an_expired_session_lets_nobody_in(manager):
    assert manager.get("/admin/").status_code == 200
    Session.objects.update(expire_date=timezone.now())
    assert manager.get("/admin/").url.startswith("/sign-in/")


def test_a_deactivated_account_is_signed_out(manager):
    User.objects.update(is_active=False)
    assert manager.get("/admin/").url.startswith("/sign-in/")
