"""The one rule for who may read or manage what. Pages, downloads, jobs and the API all ask it.

A site-wide role is stored in Django's `is_staff` and `is_superuser`, and covers every study. A
`StudyRole` covers one study. No other code decides anything from those three.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Q, QuerySet

from frameworks.models import Framework, Study, TeamRole
from frameworks.models.account import ON_TEAM
from frameworks.models.activity import acting_user
from frameworks.models.study import StudyQuerySet
from frameworks.studies.frameworks.files import BUILT_IN


@dataclass(frozen=True)
class Rights:
    """What one account may do. Two accounts with equal rights are shown the same figures."""

    site_role: str | None = None
    read: frozenset[int] = frozenset()  # the studies in which it has a role, by primary key
    managed: frozenset[int] = frozenset()  # those of them that it manages

    @property
    def is_on_team(self) -> bool:
        """Whether the account has any role, and so may open the admin."""
        return bool(self.site_role or self.read)

    @property
    def manages_site(self) -> bool:
        return self.site_role == TeamRole.MANAGER

    @property
    def is_manager(self) -> bool:
        """Whether the account manages anything. It may then make studies and frameworks."""
        return self.manages_site or bool(self.managed)

    def may_read(self, study: Study) -> bool:
        return bool(self.site_role) or study.pk in self.read

    def may_manage(self, study: Study) -> bool:
        return self.manages_site or study.pk in self.managed

    def covers(self, other: "Rights") -> bool:
        """Tell whether the other account may do nothing that this one may not."""
        if self.manages_site:
            return True
        reads_as_much = self.site_role or (not other.site_role and other.read <= self.read)
        return bool(reads_as_much) and not other.manages_site and other.managed <= self.managed

    @property
    def studies(self) -> StudyQuerySet:
        """The studies that the account may read. It must learn nothing of the others."""
        every = Study.objects.select_related("framework")
        return every if self.site_role else every.filter(pk__in=self.read)

    @property
    def managed_studies(self) -> StudyQuerySet:
        return self.studies if self.manages_site else self.studies.filter(pk__in=self.managed)


EVERY_RIGHT = Rights(TeamRole.MANAGER)


def rights_of(user: User | AnonymousUser) -> Rights:
    """Read an account's rights. They are not cached, so a role that is taken away ends at once."""
    if not (isinstance(user, User) and user.is_active):
        return Rights()
    if user.is_staff and user.is_superuser:
        return EVERY_RIGHT
    roles = dict(user.study_roles.values_list("study", "role"))
    managed = frozenset(pk for pk, role in roles.items() if role == TeamRole.MANAGER)
    return Rights(TeamRole.ANALYST if user.is_staff else None, frozenset(roles), managed)


def rights_of_actor(user: User | None) -> Rights:
    """Return the rights of an account, or for None those of a command, which has every right."""
    return rights_of(user) if user else EVERY_RIGHT


_fixed: ContextVar[Rights | None] = ContextVar("fixed rights", default=None)


@contextmanager
def fixed_at(rights: Rights) -> Iterator[None]:
    """Act with these rights even if a role changes, for work that all who have them will share."""
    token = _fixed.set(rights)
    try:
        yield
    finally:
        _fixed.reset(token)


def acting_rights() -> Rights:
    """Return the rights of whoever is acting (see `acting_as`)."""
    return _fixed.get() or rights_of_actor(acting_user())


def team() -> QuerySet[User]:
    """Return the accounts that have any role."""
    return User.objects.filter(ON_TEAM).distinct()


def is_shared_site() -> bool:
    """Tell whether the team has a second person. Until then, pages show nothing about sharing."""
    return team().count() > 1


def frameworks_of(user: User | None) -> QuerySet[Framework]:
    """Return the frameworks that an account may see: Attune's, its studies', and those it made.

    None stands for a command, which sees them all.
    """
    if (rights := rights_of_actor(user)).site_role:
        return Framework.objects.all()
    used = rights.studies.values("framework")
    return Framework.objects.filter(Q(key__in=BUILT_IN) | Q(pk__in=used) | Q(made_by=user))


def may_change(user: User, framework: Framework) -> bool:
    """Tell whether an account may edit or delete a framework, which changes each study using it."""
    rights = rights_of(user)
    if rights.manages_site:
        return True
    using = set(framework.studies.values_list("pk", flat=True))
    is_own = rights.is_manager and bool(using or framework.made_by_id == user.pk)
    return is_own and using <= rights.managed and framework.key not in BUILT_IN
