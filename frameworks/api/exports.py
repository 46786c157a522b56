"""The route that returns an export, using the same code as `attune export`."""

from functools import partial
from typing import TYPE_CHECKING

from django.http import HttpRequest, HttpResponseBase
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import Field

from frameworks.accounts.rights import acting_rights
from frameworks.api import calculating, files
from frameworks.api.access import rights_in
from frameworks.api.errors import responses
from frameworks.api.parameters import RaterKind, Text, one_of, path_choice
from frameworks.exchange.exports import (
    FOR_MANAGERS,
    FORMATS,
    LAYOUT_NAMES,
    Selection,
    export,
    formats_of,
)
from frameworks.wording import listed, quoted

router = Router(tags=["Exports"])

if TYPE_CHECKING:
    Format = str
    Layout = str
else:
    Format = one_of(*FORMATS)
    Layout = path_choice(*LAYOUT_NAMES)


class WhatToExport(calculating.Calculated):
    study: list[Text] = Field([], description="Repeat for several. By default yours, but no demo.")
    kind: list[RaterKind] = Field([], description="Only these kinds of rater.")
    rater: list[Text] = Field([], description="Only these raters.")
    gold: bool = Field(False, description="Add the default gold set's values.")
    gold_set: Text = Field("", description="Use this gold set, and add its values.")
    fields: Text | None = Field(None, description="The fields to keep, as `A,B`. By default all.")
    without_texts: bool = Field(False, description="Leave texts and comments out of `study`.")
    pseudonyms: bool = Field(False, description="Replace raters' names with pseudonyms.")
    include_uncounted: bool = Field(
        False, description="Add raters who are excluded or have not qualified."
    )
    format: Format = Field("csv", description="`chat` is always `jsonl`, and `study` a `zip`.")


@router.get(
    "/exports/{slug:layout}",
    response=responses(None, 403, 404) | calculating.RESPONSES,
    openapi_extra=files.response_schema(FORMATS),
)
def get_export(request: HttpRequest, layout: Layout, what: Query[WhatToExport]) -> HttpResponseBase:
    """Download the same file that `attune export` writes."""
    if layout not in LAYOUT_NAMES:
        raise HttpError(
            404, f"There is no layout {quoted(layout)}. There are {listed(LAYOUT_NAMES, 20)}."
        )
    rights = rights_in(request)
    studies = rights.studies.combined(what.study)
    if layout in FOR_MANAGERS and not (rights.is_manager and all(map(rights.may_manage, studies))):
        raise HttpError(403, f"Only a manager of each chosen study can get the layout {layout}.")
    format = what.format if "format" in request.GET else formats_of(layout)[0]
    # Pass no revision, so that each request gets a fresh export. A shared one could be stale,
    # because a rater's new comment does not change the study's revision number.
    make_file = partial(_export_file, [study.pk for study in studies], layout, format, what)
    return calculating.respond(request, make_file, revision=None)


def _export_file(pks: list[int], layout: str, format: str, what: WhatToExport) -> HttpResponseBase:
    switches = what.model_dump(include=set(Selection.OPTIONS))
    # Read the studies again, because they may have changed while this request was queued.
    found = acting_rights().studies.in_bulk(pks)
    studies = [found[pk] for pk in pks if pk in found]
    is_whole_site = acting_rights().manages_site and not what.study
    switches["deleted_studies"] = layout == "activity" and is_whole_site
    selection = Selection(studies, what.kind, what.rater, **switches)
    chunks = export(selection, layout, format)
    return files.send(chunks, layout, format, selection.notes)
