"""`attune user` adds a manager or an analyst, changes their role, or recovers their password."""

from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User

from frameworks.accounts import invitations, links, roles
from frameworks.management.base import AttuneCommand
from frameworks.models import TeamRole
from frameworks.refusal import Refusal


class Command(AttuneCommand):
    help = "Add a manager or an analyst, change their role, or recover their password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the username to sign in with")
        parser.add_argument(
            "--role",
            choices=TeamRole.values,
            help="a manager can do everything; an analyst reads and exports. "
            "Leave it out to recover a password",
        )
        parser.add_argument(
            "--promote", action="store_true", help="confirm giving the role to a rater's account"
        )

    def handle(self, *, name: str, role: str | None, **options: Any) -> None:
        colleague = User.objects.filter(username__iexact=name.strip(), is_staff=True).first()
        if colleague and role not in (None, roles.role_of(colleague)):
            roles.set_role(colleague, role)
            self.say(
                f"{colleague.username} now has the role of {role}, and the same password. "
                "The same command now prints a link that sets a new one."
            )
            return
        if colleague:
            token = invitations.recover_staff(colleague)
        elif not role:
            raise Refusal(f"{name} is no manager or analyst. To make them one, give --role.")
        else:
            try:
                token = invitations.invite_staff(name, role, options["promote"])
            except invitations.NeedsPromotion as refusal:
                raise Refusal(f"{refusal} --promote does that.") from refusal
        self.stdout.write(links.link(token))
        known = invitations.account_recovered_by(token)
        does = f"recovers the account {known.username}" if known else f"makes a new {role}, {name}"
        self.say(f"This link {does}. It works once, within {settings.ATTUNE_INVITATION_DAYS} days.")
        self.say(links.of_links())
        if links.local_address() != links.site_address():
            self.say(f"On this computer, the same link is {links.local_link(token)}")
