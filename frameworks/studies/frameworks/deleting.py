"""Deleting a framework that no study uses.

A deletion is not recorded as a `Removal`. A restore must bring the framework back, because the
backup's studies may use it.
"""

from django.db import transaction

from frameworks.models import Framework
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.changes import Author
from frameworks.studies.frameworks.files import BUILT_IN
from frameworks.wording import listed, quoted


def why_undeletable(framework: Framework, author: Author) -> str:
    """Say why the framework cannot be deleted, or return an empty text.

    The built-in frameworks stay, because the published study, SENSE-7's data and the demo are
    loaded under them.
    """
    if framework.key in BUILT_IN:
        return f"{quoted(framework.name)} comes with Attune, and cannot be deleted."
    if not author.may_change(framework):
        return f"{quoted(framework.name)} is not yours alone, so you cannot delete it."
    if studies := [f"{quoted(one.name)} ({one.slug})" for one in framework.studies.all()]:
        return f"{quoted(framework.name)} cannot be deleted while it is used by {listed(studies)}."
    return ""


@transaction.atomic
def delete_framework(framework: Framework, author: Author) -> None:
    locks.lock_site()  # A study is made, or given another framework, only under this lock.
    if why := why_undeletable(framework, author):
        raise Refusal(why)
    framework.delete()
