"""The fixtures of the API's tests."""

import pytest
from django.contrib.auth.models import User

from tests.api.calling import Api


@pytest.fixture
def api(db):
    """An API client with a manager's token."""
    return Api.of(User.objects.create_superuser("scripter"))
