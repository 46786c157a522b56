"""Roles in studies, invitations, API tokens, and the attempts that rate limits count."""

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models, transaction
from django.utils import timezone

from frameworks.models.rater import Rater
from frameworks.models.removal import Removal
from frameworks.models.study import Study

# Selects the accounts that have any role. `accounts/rights.py` says what a role allows.
ON_TEAM = models.Q(is_staff=True) | models.Q(study_roles__isnull=False)


class TeamRole(models.TextChoices):
    MANAGER = "manager"
    ANALYST = "analyst"


class StudyRole(models.Model):
    """A person's role in one study. `accounts/rights.py` says what it allows."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="study_roles")
    study = models.ForeignKey(Study, models.CASCADE, related_name="roles")
    role = models.CharField(max_length=8, choices=TeamRole)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["user", "study"], name="one_role_a_study")]

    def __str__(self) -> str:
        return f"{self.user}, {self.role} of {self.study}"


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def live(self) -> "InvitationQuerySet":
        return self.filter(used_at=None, revoked_at=None, expires_at__gt=timezone.now())

    @transaction.atomic
    def revoke(self) -> None:
        Removal.objects.retire(self.live().values_list("token_hash", flat=True))
        self.live().update(revoked_at=timezone.now())


class Invitation(models.Model):
    """A one-time link that sets up or recovers an account, for a rater or for a staff role."""

    token_hash = models.CharField(max_length=64, unique=True)
    rater = models.ForeignKey(Rater, models.CASCADE, null=True, related_name="invitations")
    role = models.CharField(max_length=8, choices=TeamRole, blank=True)
    studies = models.ManyToManyField(Study, related_name="+", help_text="Where the role holds.")
    is_site_wide = models.BooleanField(default=True, help_text="The role holds in every study.")
    issued_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="A study's manager who made it. It reaches no further than they do.",
    )
    username = models.CharField(max_length=150, blank=True, help_text="Empty for the first admin.")
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = InvitationQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(rater__isnull=True) ^ models.Q(role=""), name="rater_or_role"
            )
        ]

    def __str__(self) -> str:
        return f"Invitation for {self.rater or self.username or 'the first admin'}"

    @property
    def state(self) -> str:
        if self.used_at:
            return "used"
        if self.revoked_at:
            return "revoked"
        return "live" if self.expires_at > timezone.now() else "expired"


class ApiToken(models.Model):
    """A key to the API, with whatever role its user has at the time. Only its hash is stored."""

    class State(models.TextChoices):
        ACTIVE = "active"
        REVOKED = "revoked"
        EXPIRED = "expired"
        NO_ROLE = "no role"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    token_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> State:
        if self.revoked_at:
            return self.State.REVOKED
        if self.expires_at <= timezone.now():
            return self.State.EXPIRED
        has_role = User.objects.filter(ON_TEAM, pk=self.user_id, is_active=True).exists()
        return self.State.ACTIVE if has_role else self.State.NO_ROLE


class Attempt(models.Model):
    """One try at a rate-limited action. It is in the database so that every process sees it."""

    key = models.CharField(max_length=64)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["key", "expires_at"], name="attempts_by_key")]

    def __str__(self) -> str:
        return self.key
