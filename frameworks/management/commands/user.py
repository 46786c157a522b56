"""`attune user` adds a manager or an analyst, changes or removes a role, or recovers a password."""

from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from frameworks.accounts import invitations, links, passwords, roles
from frameworks.accounts.rights import team
from frameworks.management.base import AttuneCommand
from frameworks.models import Study, TeamRole
from frameworks.refusal import Refusal
from frameworks.wording import listed


class Command(AttuneCommand):
    help = "Add a manager or an analyst, change or remove a role, or recover a password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the username to sign in with")
        change = parser.add_mutually_exclusive_group()
        change.add_argument(
            "--role",
            choices=TeamRole.values,
            help="a manager can do everything; an analyst reads and exports. "
            "Leave it out to recover a password",
        )
        change.add_argument(
            "--remove", action="store_true", help="take away their role in --study, or all roles"
        )
        parser.add_argument(
            "--study",
            action="append",
            default=[],
            metavar="SLUG",
            help="for this study alone; may be repeated. Default: site-wide",
        )
        parser.add_argument(
            "--promote", action="store_true", help="confirm giving the role to a rater's account"
        )

    def handle(self, *, name: str, role: str | None, **options: Any) -> None:
        studies = [Study.objects.named(slug) for slug in options["study"]]
        places: Sequence[Study | None] = studies or [None]
        where = f"in {listed([one.slug for one in studies])}" if studies else "site-wide"
        colleague = team().filter(username__iexact=name.strip()).first()
        if not (colleague or role):
            raise Refusal(f"{name} is no manager or analyst. To make them one, give --role.")
        if colleague and options["remove"]:
            self._remove(colleague, studies, where)
            return
        if studies and not role:
            raise Refusal("With --study, give --role or --remove.")
        token = None
        if colleague and all(role in (None, roles.role_of(colleague, one)) for one in places):
            token = invitations.recover_staff(colleague)
        elif colleague and not studies:
            token = invitations.give_role(colleague, str(role))
        else:
            is_meant = options["promote"] or bool(colleague)
            try:
                token = invitations.invite_staff(name, str(role), is_meant, studies)
            except invitations.NeedsPromotion as refusal:
                raise Refusal(f"{refusal} --promote does that.") from refusal
        if token:
            self._show_link(token, f"makes a new {role}, {name}, {where}")
        else:
            self.say(
                f"{name} now has the role of {role} {where}, and the same password. "
                "The same command now prints a link that sets a new one."
            )

    @transaction.atomic
    def _remove(self, colleague: User, studies: list[Study], where: str) -> None:
        name = colleague.username
        if not studies:
            roles.remove_from_team(colleague)
            self.say(f"{name} can no longer open the admin.")
            return
        for study in studies:
            if not roles.role_of(colleague, study):
                raise Refusal(f"{name} was given no role in {study.slug}. Nothing is changed.")
            roles.set_role(colleague, None, study)
        stays = " Their site-wide role stays." if roles.role_of(colleague) else ""
        self.say(f"The role of {name} {where} is removed.{stays}")

    def _show_link(self, token: str, for_newcomer: str) -> None:
        self.stdout.write(links.link(token))
        known = invitations.account_recovered_by(token)
        does = f"recovers the account {known.username}" if known else for_newcomer
        self.say(f"This link {does}. It works once, within {settings.ATTUNE_INVITATION_DAYS} days.")
        if known and not known.has_usable_password():
            self.say(passwords.ENDED)
        self.say(links.of_links())
        if links.local_address() != links.site_address():
            self.say(f"On this computer, the same link is {links.local_link(token)}")
