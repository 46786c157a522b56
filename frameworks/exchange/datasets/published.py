"""Getting the files of Kumar et al. (2025), checking them, and importing them as ordinary files."""

import hashlib
import http.client
import ssl
import urllib.request
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import truststore
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from frameworks.exchange.datasets import published_names
from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile, Problem, Problems
from frameworks.exchange.reading.archives import DAMAGE, open_zip
from frameworks.exchange.reading.file import File, check_size
from frameworks.exchange.reading.table import read_table
from frameworks.models import Framework, GoldSet, Kind, Rating, Study
from frameworks.models.database import locks, table_statistics
from frameworks.refusal import Refusal
from frameworks.studies.gold_sets import save_gold
from frameworks.studies.setup import create_study
from frameworks.web import spreadsheets
from frameworks.wording import counted

Record = dict[str, str]
Files = dict[str, File]

# The survey file has no checksum, so that a lab may blank the private answers in it. Only the
# ratings that are read from it are checked.
_SURVEY = "original_data/perceived_empathy_self_ratings.csv"
OPEN_COPY = "perceived_empathy_open"
_CREDIT = (
    "From Kumar et al. 2025 (arXiv 2506.10150). The imported ratings are the work of that study's "
    "experts, crowd workers, participants and models."
)
_SELF_RATED = ("understood", "validated", "affirmed", "seen", "accepted", "caredfor")
_SCENARIOS = {
    "lost my job": "job loss",
    "passed over": "passed over for promotion",
    "detached": "feeling detached",
}
# For each study: its file of conversations, and the columns to import as {new name: header}.
_CONVERSATIONS = {
    "empatheticdialogues": (
        "original_data/sample_empatheticdialogues.csv",
        {"id": "conv_id", "transcript": "full_conversation", "context": "context"},
    ),
    "epitome": (
        "original_data/sample_epitome.csv",
        {"id": "sp_id", "post": "seeker_post", "reply": "response_post", "rp_id": "rp_id"},
    ),
    "perceived_empathy": (
        "original_data/sample_perceived_empathy_annotations.csv",
        {"id": "OriginalDiscloserID"},
    ),
    "lend_an_ear": (
        "original_data/sample_lend_an_ear_conversations.csv",
        {"id": "conversation_id", "transcript": "full_conversation"},
    ),
}
_REMARKS = {"perceived_empathy": "Its texts are not public: their authors give them on request."}
_CONTENT_NOTES = {
    "epitome": "These are real posts from support forums. "
    "Many speak of depression, and some of suicide."
}


def from_path(path: Path) -> Files:
    if not path.is_dir():
        return from_zip(File.at(path))
    # Unpacking the zip puts the study's folder inside another folder.
    root = next((f.parent for f in (*path.glob("annotations"), *path.glob("*/annotations"))), path)
    return _checked(lambda name: File.at(root / name).content if (root / name).is_file() else None)


def from_zip(file: File) -> Files:
    archive = open_zip(file)
    members = sorted((n for n in archive.namelist() if "__MACOSX" not in n), key=len)

    def read(name: str) -> bytes | None:
        member = next((m for m in members if f"/{m}".replace("\\", "/").endswith(f"/{name}")), None)
        if member is None:
            return None
        check_size(name, archive.getinfo(member).file_size)
        try:
            return archive.read(member)
        except DAMAGE:
            return b""

    return _checked(read)


def download() -> Files:
    url = settings.ATTUNE_PUBLISHED_URL
    # Use the system's root certificates, since python.org's Python for macOS comes with none.
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        with urllib.request.urlopen(url, timeout=60, context=context) as response:
            content = response.read(settings.ATTUNE_MAX_FILE_MB * 10**6 + 1)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Refusal(
            f"The download failed ({getattr(error, 'reason', error)}). Nothing was stored. "
            f"Get {url} by other means, and load that zip."
        ) from error
    check_size("the download", len(content))
    return from_zip(File("the download", content))


def _checked(read: Callable[[str], bytes | None]) -> Files:
    """Read every file that is needed, and refuse any that differs from the published one.

    The checksums come from a fixed commit of the authors' repository, and ignore line endings.
    """
    listing = (settings.ASSETS_DIR / "fixtures" / "published.sha256").read_text()
    checksums = {name: checksum for checksum, name in map(str.split, listing.splitlines())}
    files, problems = {}, Problems()
    for name in [*checksums, _SURVEY]:
        if (content := read(name)) is None:
            problems.add(Problem("it is missing.", name))
            continue
        files[name] = File(name, content)
        checksum = hashlib.sha256(content.replace(b"\r", b"")).hexdigest()
        if name != _SURVEY and checksum != checksums[name]:
            message = "it is damaged or edited: it differs from the published file."
            problems.add(Problem(message, name))
    if not files:
        raise Refusal(
            "That is not the published study's replication: it has no annotations and "
            "original_data folders with the study's files. Nothing was stored."
        )
    if problems:
        raise BadFile(problems)
    return files


@transaction.atomic
def load_published(files: Files, user: User | None = None) -> str:
    """Store the studies that are not there yet, and return a sentence on what was done."""
    locks.lock_site()
    slugs = [*_CONVERSATIONS, OPEN_COPY]
    present = Study.objects.filter(slug__in=slugs)
    if own := present.exclude(source=Study.Source.PUBLISHED).first():
        raise Refusal(
            f"Your own study {own.slug} has a name that the published study needs. Change its "
            "short name under Settings first. Nothing was stored."
        )
    missing = [slug for slug in slugs if not present.filter(slug=slug).exists()]
    if not missing:
        return "The published study is already loaded. Nothing changed."

    studies = [_load(slug, files, user) for slug in missing if slug != OPEN_COPY]
    if OPEN_COPY in missing:
        create_study(
            OPEN_COPY,
            "perceived_empathy",
            conversations_from=Study.objects.named("epitome"),
            name="Perceived Empathy on EPITOME's texts",
            source=Study.Source.PUBLISHED,
            description="EPITOME's public posts and replies, to rate under Perceived Empathy. "
            "The published study has no ratings of these.",
        )
    table_statistics.refresh_statistics()
    conversations = counted(sum(study.conversations.count() for study in studies), "conversation")
    ratings = counted(Rating.objects.filter(submission__rater__study__in=studies).count(), "rating")
    return f"Loaded {conversations} and {ratings}. New studies: {', '.join(missing)}."


def _load(slug: str, files: Files, user: User | None) -> Study:
    study = create_study(
        slug,
        slug,
        name=Framework.objects.get(key=slug).name,
        source=Study.Source.PUBLISHED,
        description=f"{_CREDIT} {_REMARKS.get(slug, '')}".strip(),
        content_note=_CONTENT_NOTES.get(slug, Study.USUAL_NOTE),
    )
    path, headers = _CONVERSATIONS[slug]
    conversations = [_conversation(slug, row, headers) for row in _records(files[path])]
    ConversationsPlan(study, [_as_csv(path, conversations)], Options()).apply(user)

    def add(file: File, **options: Any) -> None:
        RatingsPlan(study, [file], Options(**options)).apply(user)

    for name, kind in published_names.KINDS.items():
        file = files[f"annotations/{slug}/{name}_ratings.csv"]
        add(file, rater=name, kind=kind, pooled=name == published_names.POOLED)
    if slug == "epitome":  # This file repeats the crowd's ratings, and adds their quotes.
        add(files[path], rater=published_names.POOLED)
    elif slug == "lend_an_ear":
        add(files["original_data/sample_lend_an_ear_annotations.csv"], kind=Kind.CROWD)
    elif slug == "perceived_empathy":
        ids = {one["id"] for one in conversations}
        add(_self_ratings(files[_SURVEY], ids), rater="self", kind=Kind.SELF)
    save_gold(GoldSet(study=study), list(study.raters.filter(kind=Kind.EXPERT)), name="experts")
    return study


def _conversation(slug: str, row: Record, headers: Record) -> Record:
    own = {name: row[header] for name, header in headers.items()}
    if slug == "perceived_empathy":
        own["transcript"] = ""
    elif slug == "lend_an_ear":
        opening = own["transcript"].splitlines()[0]
        own["scenario"] = next(name for words, name in _SCENARIOS.items() if words in opening)
    return own | {"response_length": row["response_length"]}


def _self_ratings(survey: File, ids: set[str]) -> File:
    """Extract the six self-ratings of each seeker in the sample, and no other answers."""
    names = ("id", *_SELF_RATED)
    rows = [{n: row.get(n, "") for n in names} for row in _records(survey) if row.get("id") in ids]
    if {row["id"] for row in rows if all(map(str.isdigit, list(row.values())[1:]))} != ids:
        raise survey.fault("it is damaged: some of the 50 seekers' own ratings are missing.")
    return _as_csv(survey.name, rows)


def _records(file: File) -> Iterable[Record]:
    table = read_table(file, Options(), lambda header: False)
    return (dict(zip(table.header, cells, strict=True)) for _, cells in table.rows(Problems()))


def _as_csv(name: str, rows: Sequence[Record]) -> File:
    values = (list(row.values()) for row in rows)
    return File(f"extract of {name}", b"".join(spreadsheets.WRITERS["csv"](list(rows[0]), values)))
