"""The frameworks that the user of a page may see and change."""

from functools import partial
from typing import cast

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest

from frameworks.accounts.rights import frameworks_of, may_change
from frameworks.models import Framework
from frameworks.studies.frameworks.changes import Author


def frameworks_in(request: HttpRequest) -> QuerySet[Framework]:
    return frameworks_of(cast(User, request.user))


def author_of(request: HttpRequest) -> Author:
    user = cast(User, request.user)
    return Author(user, partial(may_change, user))
