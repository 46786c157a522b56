"""The page that makes, changes or deletes a pool.

A pool is a virtual rater whose ratings are the mean of several real raters' ratings. For
categories they are the raters' commonest answer.
"""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.admin.forms import (
    Form,
    RatersField,
)
from frameworks.models import Kind, Pool, Study
from frameworks.studies import pools
from frameworks.wording import listed


class PoolForm(Form):
    name = forms.CharField(max_length=150, help_text="What reports and exports call it.")
    kind = forms.ChoiceField(
        label="Everyone of this kind",
        choices=[("", "No kind: only those ticked below"), *Kind.choices],
        required=False,
        help_text="Those who join later are taken in too.",
    )
    members = RatersField(label="And these raters", required=False)


def edit(request: HttpRequest, study: Study, pk: int | None = None) -> HttpResponse:
    pool = None if pk is None else get_object_or_404(Pool, rater__study=study, pk=pk)
    if pool and "delete" in request.POST:
        pools.delete_pool(pool)
        messages.success(request, f"The pool {pool} is deleted. Its members' ratings stay.")
        return redirect("admin:raters", study.slug)

    if pool and "delete" in request.GET:
        return render(request, "admin/raters/delete_pool.html", {"study": study, "pool": pool})

    stored = pool and {"name": pool.rater.name, "kind": pool.kind, "members": pool.members.all()}
    form = PoolForm(request, initial=stored or None)
    people = study.raters.filter(pooled=False)
    form.set_queryset("members", people)
    if not people.exists():
        del form.fields["members"]
    if form.is_valid():
        with form.showing_refusal():
            pool = pools.save_pool(study, pool, **form.cleaned_data)
            messages.success(request, f"The pool {pool} is saved, and stays current.")
            if in_gold := pool.sources().filter(gold_sets__isnull=False).distinct():
                messages.warning(
                    request,
                    f"It shares {listed(map(str, in_gold))} with a gold set, "
                    "which lifts its agreement with that gold.",
                )
            return redirect("admin:raters", study.slug)
    has_categories = not all(one.answers.has_mean for one in study.dimensions)
    context = {"study": study, "pool": pool, "form": form, "has_categories": has_categories}
    return render(request, "admin/raters/pool.html", context)
