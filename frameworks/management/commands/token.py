"""`attune token` makes, lists or revokes tokens for the API."""

from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from frameworks.accounts import api_tokens
from frameworks.accounts.rights import team
from frameworks.management.base import AttuneCommand
from frameworks.models import ApiToken
from frameworks.refusal import Refusal
from frameworks.wording import counted, listed, quoted


class Command(AttuneCommand):
    help = "Make, list or revoke tokens for the API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token", allow_abbrev=False)
        create.add_argument("user", metavar="USER", help="a manager or an analyst")
        create.add_argument("--name", default="made by command", help="what it is for")
        create.add_argument(
            "--days",
            type=int,
            default=api_tokens.USUAL_DAYS,
            help=f"default: {api_tokens.USUAL_DAYS}",
        )
        actions.add_parser("list", help="list everyone's tokens")
        revoke = actions.add_parser("revoke", help="stop a token from working")
        revoke.add_argument("number", type=int, metavar="NUMBER", help="as `list` gives it")

    def handle(self, *, action: str, **options: Any) -> None:
        if action == "create":
            self._create(options["user"], options["name"], options["days"])
        elif action == "revoke":
            self._revoke(options["number"])
        else:
            self._list()

    def _create(self, username: str, name: str, days: int) -> None:
        staff = {user.username: user for user in team()}
        if (user := staff.get(User.normalize_username(username))) is None:
            hint = f"They are {listed(staff)}." if staff else "Make one with `attune user`."
            raise Refusal(f"There is no manager or analyst {quoted(username)}. {hint}")
        self.stdout.write(api_tokens.issue(user, name, days))
        self.say(f"It is shown only now, and works for {counted(days, 'day')}.")

    def _revoke(self, number: int) -> None:
        if (token := ApiToken.objects.filter(pk=number).first()) is None:
            raise Refusal(f"There is no token {number}. `attune token list` lists them.")
        api_tokens.revoke(token)
        self.say(f"{token.user.username}'s token {quoted(token.name)} is revoked.")

    def _list(self) -> None:
        for token in ApiToken.objects.select_related("user").order_by("pk"):
            used = f"last used {token.last_used_at:%Y-%m-%d}" if token.last_used_at else "unused"
            self.stdout.write(
                f"{token.pk}  {token.user.username}  {token.state}, "
                f"expiry {token.expires_at:%Y-%m-%d}, {used}: {token.name}"
            )
