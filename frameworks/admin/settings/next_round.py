"""The page that starts a study's next round."""

from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.accounts import roles
from frameworks.admin.access import rights_in
from frameworks.admin.forms import Form, short_number
from frameworks.models import Study
from frameworks.studies import next_round


class NextRoundForm(Form):
    name = forms.CharField(max_length=200, help_text="Raters see this.")
    slug = forms.CharField(label="Short name", max_length=80)
    fresh = short_number("Fresh conversations", "", 0, 10**9, required=False)


def start(request: HttpRequest, study: Study) -> HttpResponse:
    may_copy = rights_in(request).may_manage
    unrated = len(next_round.unrated(study, may_copy))
    suggested = {"name": next_round.usual_name(study), "slug": next_round.usual_slug(study)}
    form = NextRoundForm(request, suggested=suggested)
    form.fields["fresh"].label = f"Fresh {study.item_word}s"
    form.fields["fresh"].help_text = (
        f"Leave this empty to rate the same {study.item_word}s again. Give 0 to import new ones "
        "into the round, which memory cannot flatter."
    )
    if unrated:
        drawing = f" Or give a number to draw from the {unrated:,} that no person has rated."
        form.fields["fresh"].help_text += drawing
    if form.is_valid():
        with form.showing_refusal(), transaction.atomic():
            made = next_round.start_next_round(study, may_copy=may_copy, **form.cleaned_data)
            roles.give_to_maker(cast(User, request.user), made)
            if not made.conversations.exists():
                messages.success(request, f"{made.name} is open. Now import its conversations.")
                return redirect("admin:data", made.slug)
            messages.success(request, f"{made.name} is open. Its raters find it when they sign in.")
            return redirect("admin:raters", made.slug)
    return render(request, "admin/settings/next_round.html", {"study": study, "form": form})
