"""Loading a study's package gives no means to withdraw its raters from the original."""

import pytest

from frameworks.accounts import invitations, link_limits, roles
from frameworks.accounts.erasure import erase_identity
from frameworks.models import Conversation, Study
from frameworks.models.activity import acting_as
from frameworks.refusal import Refusal
from tests import make
from tests.exchange.package import steps


def original_and_copy(tmp_path, package):
    make.command("load_study", make.INPUTS / "packages" / package, "--study=original")
    make.command("load_study", steps.export(tmp_path, "original"), "--study=copy")
    return Study.objects.get(slug="original"), Study.objects.get(slug="copy")


def test_a_copys_manager_cannot_delete_the_originals_chats(frameworks, tmp_path):
    _, copy = original_and_copy(tmp_path, "format_1_chats.zip")
    omar, before = make.colleague("omar", "manager", copy).user, Conversation.objects.count()
    with acting_as(omar):
        with pytest.raises(Refusal, match="came from a package"):
            erase_identity(copy.raters.get(), omar, chats=True)
        with pytest.raises(Refusal, match="came from a package"):
            invitations.invite_rater(copy, copy.raters.get().name)
    assert Conversation.objects.count() == before


def test_a_loaded_raters_link_needs_a_manager_of_the_original_too(frameworks, tmp_path):
    original, copy = original_and_copy(tmp_path, "format_1.zip")
    omar = make.colleague("omar", "manager", original, copy).user
    with acting_as(omar):
        link = invitations.find(invitations.invite_rater(copy, "live"))
    assert link_limits.is_allowed(link)
    roles.set_role(omar, "analyst", original)
    assert not link_limits.is_allowed(link)
    with acting_as(omar):
        assert invitations.invite_rater(copy, "newcomer")
        with pytest.raises(Refusal, match="came from a package"):
            invitations.invite_rater(copy, "live")
