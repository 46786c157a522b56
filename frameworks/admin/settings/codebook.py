"""The Codebook page, which compares two versions of a study's codebook and lists its examples."""

import re

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.models import Study
from frameworks.studies import codebook, examples


def history(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        # The Remove button sends an example's dimension, turn and conversation.
        example = re.fullmatch(r"(\w+) (\d{1,5}) (.+)", request.POST.get("remove", ""), re.DOTALL)
        if example:
            examples.remove_example(study, example[3], example[1], int(example[2]))
            messages.success(request, "The example is removed.")
        return redirect(request.path)
    versions = {str(one.number): one for one in study.codebooks.all()}
    new = versions.get(request.GET.get("to", ""), study.codebook)
    old = versions.get(request.GET.get("from", "")) or versions.get(str(new.number - 1), new)
    changes = codebook.changes_between(old, new)
    in_english = [(one.before, one.after) for one in changes.texts]
    in_arabic = [
        c
        for c in codebook.changes_between(old, new, "ar").texts
        if (c.before, c.after) not in in_english
    ]
    counts = codebook.ratings_by_version(study)
    context = {
        "study": study,
        "versions": [(one, counts.get(one.number, 0)) for one in versions.values()],
        "old": old,
        "new": new,
        "changes": changes._replace(texts=[*changes.texts, *in_arabic]),
        "framework": new.worded_framework(study.framework),
        "dimensions": list(map(new.worded_dimension, study.framework.dimensions.all())),
    }
    return render(request, "admin/settings/codebook.html", context)
