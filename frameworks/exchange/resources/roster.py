"""A study's roster: the name and kind of each rater. Importing it invites the new people."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from import_export.fields import Field

from frameworks.accounts import invitations
from frameworks.exchange.resources.base import LEFT_OUT, NEW, UNCHANGED, Effect, Row, StudyResource
from frameworks.models import Kind, Origin, Rater, Submission
from frameworks.refusal import Refusal
from frameworks.studies.raters import clean_name
from frameworks.wording import quoted

# The most invitations that one file may create. All their links are shown on one page, and creating
# them blocks raters from saving.
MOST_INVITATIONS = 200

# The values of the `access` column for raters who are not invited, with the reason for each.
_NOT_INVITED = {
    "judge": "An LLM judge needs no link.",
    "pool": "A pool needs no link.",
    "crowd link": "Joined by a crowd link.",
    "imported": "Their ratings came from a file.",
    "erased": "Their identity was erased.",
}
_ACCESS_BY_LINK_STATE = {
    "live": "invited",
    "expired": "link expired",
    "revoked": "link revoked",
    "used": "withdrawn",  # They joined, but no longer have an account in this study.
}


class RosterResource(StudyResource):
    name = Field("name")
    kind = Field("kind")
    access = Field(readonly=True)

    other_headers = {"rater": "name", "rater name": "name", "rater kind": "kind"}

    class Meta:
        model = Rater
        name = "Roster"
        fields = ("name", "kind", "access")

    def get_queryset(self) -> QuerySet[Rater]:
        imported = Submission.objects.filter(rater=OuterRef("pk")).exclude(origin=Origin.BROWSER)
        return (
            self.study.raters.annotate(has_imported_ratings=Exists(imported))
            .select_related("judge", "participant")
            .prefetch_related("invitations")
        )

    def dehydrate_access(self, rater: Rater) -> str:
        if rater.erased_at:
            return "erased"
        if hasattr(rater, "judge"):
            return "judge"
        if hasattr(rater, "participant"):
            return "crowd link"
        if rater.user_id:
            return "joined"
        if links := list(rater.invitations.all()):
            return _ACCESS_BY_LINK_STATE[links[-1].state]
        if rater.pooled:
            return "pool"
        return "imported" if vars(rater)["has_imported_ratings"] else "not invited"

    def before_import(self, dataset: Any, **kwargs: Any) -> None:
        super().before_import(dataset, **kwargs)
        self._stored = {one.name: one for one in self.study.raters.prefetch_related("invitations")}
        self._stored_spellings = {_loose(name): name for name in self._stored}

    def read_name(self, text: str) -> str:
        if not text:
            raise Refusal("The name is empty.")
        return clean_name(text)

    def read_kind(self, text: str) -> str:
        if text.casefold() not in Kind.values:
            problem = f"{quoted(text)} is not a kind of rater" if text else "The kind is empty"
            raise Refusal(f"{problem}. Write expert, crowd or self.")
        return text.casefold()

    def effect_of(self, instance: Rater, row: Row) -> Effect:
        if reason := _NOT_INVITED.get(row.get("access", "").casefold()):
            return Effect(LEFT_OUT, reason)
        self.refuse_repeat(_loose(instance.name), row, instance.name)
        if stored := self._stored.get(instance.name):
            if stored.kind != instance.kind:
                raise Refusal(
                    f"{stored.name} is already a rater of kind {stored.kind}. "
                    "Change the kind in the file, or under Edit on the Raters page."
                )
            if stored.user_id:
                return Effect(UNCHANGED, "Has already joined, so gets no link.")
            if stored.invitations.all():
                return Effect(UNCHANGED, "Was invited before, so gets no link.")
        elif similar := self._stored_spellings.get(_loose(instance.name)):
            raise Refusal(
                f"This study already has a rater {similar}. Use that spelling, or another name."
            )
        if instance.kind == Kind.LLM:
            raise Refusal("An LLM cannot be invited. Add it as a judge, or remove this row.")
        return Effect(NEW, "Gets an invitation link.")

    def do_instance_save(self, instance: Rater, is_create: bool) -> None:
        """Invite the rater. A dry run also invites, to check the rules, and is then rolled back."""
        tokens = self.outcome.tokens
        if len(tokens) == MOST_INVITATIONS:
            raise Refusal(
                f"One file can invite at most {MOST_INVITATIONS} people. "
                "Move this row to another file."
            )
        tokens[instance.name] = invitations.invite_rater(
            self.study, instance.name, instance.kind, is_first=True
        )


def _loose(name: str) -> str:
    """Remove what may differ between two spellings of one name: case, spacing, leading zeros.

    A spreadsheet turns the name 007 into 7, which must not invite that person a second time.
    """
    return name.lstrip("0") if name.isdecimal() else " ".join(name.casefold().split())
