"""What a package must carry for its figures, and what it must never hold."""

import json
import random
import re

import pytest
from django.contrib.auth.models import User

from frameworks.accounts import api_tokens
from frameworks.models import Conversation, CrowdLink, Judge, Quote, Rating, Study, Submission
from frameworks.studies import withdrawal
from frameworks.studies.adjudication import adjudicate
from frameworks.studies.examples import add_example
from frameworks.studies.pools import save_pool
from frameworks.studies.setup import create_study, update_study
from tests import make
from tests.exchange.package import steps

PROLIFIC = "5f3a9c0e1b2d4e6f7a8b9c0d"
SAID = "zebra nobody ever listens to me at home"


@pytest.fixture
def made(frameworks, write):
    """Two systems' replies to 12 contexts. Each text has the word zebra, and each id is a hash."""
    study, pick = create_study("made", "aeconvs"), random.Random(0).randint
    rows = "".join(
        f"{SAID} {n // 2},{'zebra so sorry ' * pick(1, 6)}{n},{'ab'[n % 2]},t{n % 3},"
        f"A zebra ran off.,{PROLIFIC}\n"
        for n in range(24)
    )
    file = write(f"post,reply,system,topic,situation,author\n{rows}")
    make.command("import_conversations", file, "--study=made", "--generate-ids")
    keys, dimension = list(make.texts(study)), study.dimensions[0]
    rows = "".join(
        f"{key},{name},expert,{pick(1, 3)},Ana Lopez saw a zebra\n"
        for name in ("Ana Lopez", "ben", "cara", PROLIFIC)
        for key in keys
    )
    file = write(f"id,rater,kind,{dimension.key},comment\n{rows}")
    make.command("import_ratings", file, "--study=made")
    make.command("set_gold", "--study=made", "--raters=Ana Lopez,ben", "--name=ben and co")
    make.command("sample", "--study=made", "--name=some", "--size=12", "--by=topic", "--seed=1")
    make.command("measure", "--study=made")
    study.refresh_from_db()
    first, second = study.conversations.order_by("pk")[:2]
    cara = User.objects.create_superuser("chief")
    study.raters.filter(name="cara").update(user=cara)
    item = {(dimension.pk, 0): 3}
    adjudicate(study.gold_sets.get(), first, item, reason="Zebra!", user=cara, version=0)
    update_study(study, guidelines=f"Be fair.\nAs in “{SAID}”.", contact="chief@example.org")
    add_example(second, dimension, 0, 2, "A zebra reply")
    save_pool(study, name="ben+cara", members=list(study.raters.filter(name__in=["ben", "cara"])))
    Quote.objects.create(rating=Rating.objects.first(), text="zebra so")
    Judge.objects.create(
        rater=study.raters.create(name="model", kind="llm"),
        template=f"Rate it.\nLike: {SAID}",
        parts={dimension.key: {"examples": "zebra", "question": "How?"}},
        examples=[first.match_key],
    )
    return Study.objects.get(pk=study.pk)


def everything_in(path):
    return json.dumps(steps.files_in(path), ensure_ascii=False).lower()


def test_without_texts_no_word_remains_and_no_figure_changes(made, tmp_path):
    before = steps.tables("made")
    path = steps.export(tmp_path, "made", "--without-texts")
    held = everything_in(path)
    assert "zebra" not in held
    assert not any(key in held for key in make.texts(made))
    assert "be fair." not in held
    assert {"metrics", "length_bias", "estimates"} <= before.keys()
    assert before["estimates"][0]["unit"] == "context"
    assert steps.figures(steps.tables_in(path)) == steps.figures(before)

    assert "no texts" in make.command("load_study", path, "--study=copy").said
    assert steps.figures(steps.tables("copy")) == steps.figures(before)
    assert Study.objects.get(slug="copy").is_paused


def test_it_holds_no_account_and_still_says_who_set_their_own_gold(made, tmp_path):
    token = api_tokens.issue(User.objects.get(), "mine")
    before = steps.tables("made")
    path = steps.export(tmp_path, "made")
    assert "this rater adjudicated" in str(before["gold"])
    assert steps.without(steps.tables_in(path), "adjudicator") == steps.without(
        before, "adjudicator"
    )
    assert not any(secret.lower() in everything_in(path) for secret in ("chief", token))


def test_pseudonyms_leave_no_name_or_prolific_id(made, tmp_path):
    path = steps.export(tmp_path, "made", "--pseudonyms")
    held = everything_in(path).replace("benjamini", "")
    assert not any(
        name in held for name in ("ana lopez", "ben+", "ben and", ",ben,", "cara", PROLIFIC)
    )
    assert steps.figures(steps.tables_in(path)) == steps.figures(steps.tables("made"))


def test_it_has_nothing_of_a_rater_who_forbade_the_use_of_their_ratings(made, tmp_path):
    withdrawal.withdraw(made.raters.get(name="cara"), keep_ratings=False)
    path = steps.export(tmp_path, "made")
    assert "cara" not in everything_in(path)
    assert steps.figures(steps.tables_in(path)) == steps.figures(steps.tables("made"))


def test_fields_keeps_the_chosen_ones_and_codes_those_that_intervals_need(made, tmp_path):
    for one in made.conversations.all():
        one.metadata["user_id"] = f"person{one.position // 4}"
        one.save()
    made.bump_revision(everything=True)
    before = steps.tables("made")
    path = steps.export(tmp_path, "made", "--fields", "system")
    [row, *_] = make.records(steps.files_in(path)["data/conversations.csv"])
    assert json.loads(row["fields"]) == {"system": "a", "topic": "code-1", "user_id": "code-1"}
    assert "person0" not in everything_in(path)
    assert before["estimates"][0]["unit"] == "user_id"
    for name in ("gold", "estimates", "contrasts", "verdicts"):
        assert steps.tables_in(path)[name] == before[name]

    for layout in ("conversations", "analysis"):
        header = make.command("export", "--layout", layout, "--fields=topic").out.split("\n")[0]
        assert ("topic" in header, "situation" in header) == (True, False)
    assert "They have system, topic" in make.refusal("export", "--fields=topik")


def describe(study, values):
    """Add the fields that `values` returns for each conversation's position."""
    for one in study.conversations.all():
        one.metadata |= values(one.position)
        one.save()
    study.bump_revision(everything=True)


def test_names_and_short_turns_leave_through_no_field_or_label(made, tmp_path):
    describe(
        made,
        lambda n: {
            "participant_name": f"Yak {n % 2}",
            "IP": f"yak.0.0.{n}",
            "opening": "Yak alone",
            "by Ana Lopez": "x",
            "age": f"{20 + n}",
        },
    )
    turns = [{"role": "seeker", "text": "Yak alone"}]
    made.contexts.create(key="one", match_key="one", turns=turns)
    made.gold_sets.update(name="Ana's panel")
    made.raters.filter(kind="llm").update(name="as Ana Lopez")
    made.metrics.filter(kind="words").update(name="Ana Lopez", signature="model:/home/yak/m|x:1")
    files = steps.files_in(steps.export(tmp_path, "made", "--pseudonyms", "--without-texts"))
    assert not re.findall(r"(?i)\b(?:yak|ana|lopez)\b", str(files))
    own = json.loads(make.records(files["data/conversations.csv"])[0]["fields"])
    assert (own["topic"], own["age"]) == ("t0", "20")
    assert "Yak 1" not in make.command("export", "--layout=analysis", "--pseudonyms").out


def test_systems_keep_their_names_and_codes_their_order(made, tmp_path):
    systems = "ben", "Llama 3 8B with empathy prompt"
    describe(made, lambda n: {"system": systems[n % 2], "name": ("a", "B", "c")[n % 3]})
    path = steps.export(tmp_path, "made", "--pseudonyms", "--without-texts")
    assert steps.figures(steps.tables_in(path)) == steps.figures(steps.tables("made"))
    assert {row["group"] for row in steps.tables_in(path)["estimates"]} >= set(systems)
    make.command("load_study", path, "--study=copy")
    before, after = (
        [row["difference"] for row in make.report("contrasts", f"--study={slug}", "--field=name")]
        for slug in ("made", "copy")
    )
    assert after == pytest.approx(before)


def test_the_methods_keep_the_credit_and_the_recruitment(made, tmp_path):
    Study.objects.update(source="published")
    CrowdLink.objects.create(study=made, cap=9).participants.create(
        rater=made.raters.get(name="ben")
    )
    made.raters.filter(name="cara").update(excluded_at=made.created_at, exclusion_reason="Late")
    make.command(
        "load_study", first := steps.export(tmp_path, "made", "--without-texts"), "--study=copy"
    )
    for path in (first, steps.export(tmp_path, "copy")):
        methods = steps.files_in(path)["methods.txt"]
        assert all(
            words in methods for words in ("published data of", "1 person joined", "1 excluded.")
        )


def test_terms_that_a_metric_cannot_have_are_refused(made, tmp_path):
    files = steps.files_in(steps.export(tmp_path, "made"))
    files["data/measurements.csv"] = files["data/measurements.csv"].replace(",[]", ",[1]")
    assert "has terms that" in make.refusal(
        "load_study", steps.zipped(tmp_path / "bad.zip", files, with_checksums=True), "--study=copy"
    )


def test_exports_take_any_gold_set(made, tmp_path):
    make.command("set_gold", "--study=made", "--raters=cara", "--name=alone")
    made.gold_sets.update(is_default=False)
    made.gold_sets.exclude(name="alone").update(is_default=True)
    rows = make.records(make.command("export", "--gold-set=alone").out)
    gold, cara = ([row["value"] for row in rows if row["rater"] == who] for who in ("gold", "cara"))
    assert gold == cara
    path = steps.export(tmp_path, "made", "--gold-set=alone")
    assert steps.tables_in(path)["gold"][0]["gold"] == "alone, the median of cara"
    assert "has no gold set “other”" in make.refusal("export", "--gold-set=other")


def test_what_a_package_cannot_be_is_refused(made, tmp_path):
    make.study()
    for options, said in [
        (["--layout=study"], "holds one study"),
        (["--layout=study", "--study=made", "--kind=llm"], "holds every rater"),
        (["--layout=study", "--study=made", "--format=csv"], "only as ZIP"),
        (["--layout=conversations", "--without-texts"], "Only the layout study"),
    ]:
        assert said in make.refusal("export", *options)
    Judge.objects.get().runs.create(conversations=[], requests=1)
    assert "model is running" in make.refusal("export", "--layout=study", "--study=made")


def test_a_loaded_study_keeps_its_texts_comments_and_quotes(made, tmp_path):
    texts = ["=1+1", "'=2", " a\r\nb\u2028", 'أفهم "😀"', ""]
    turns = [{"role": "seeker", "text": text} for text in texts]
    Conversation.objects.create(study=made, key="-007", match_key="-007", position=99, turns=turns)
    for pk, text in zip(Submission.objects.values_list("pk", flat=True), texts, strict=False):
        Submission.objects.filter(pk=pk).update(comment=text)
    make.command("load_study", steps.export(tmp_path, "made"), "--study=copy")
    for layout in ("conversations", "comments", "quotes", "codebook", "measurements", "wide"):
        copy, original = (
            steps.without(
                {"": make.records(make.command("export", "--study", slug, "--layout", layout).out)},
                "study",
            )
            for slug in ("copy", "made")
        )
        assert copy == original != {"": []}, layout
