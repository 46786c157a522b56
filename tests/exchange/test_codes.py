"""Answers to questions with options, in and out of files."""

import json

import pytest
from django.contrib.auth.models import User

from frameworks.exchange.imports.blank_files import ratings_template
from frameworks.exchange.reading.option_names import OptionNames
from frameworks.studies.setup import create_study
from tests import make
from tests.admin.test_importing import press, upload
from tests.api.calling import Api
from tests.exchange.resources import steps

TURNS = ("seeker", "supporter", "supporter", "seeker")
TEXTS = "id,speaker,text\n" + "".join(
    f"c{n},{role},Words {at} of {n}.\n" for n in (1, 2, 3) for at, role in enumerate(TURNS)
)
LONG = "id,turn,rater,dimension,value\n"
ODD = """key = "odd"
name = "Odd"
[[dimensions]]
key = "code"
label = "Code"
question = "Which?"
type = "choice"
options = ["none", "1", "0", "no", "-", "+", "R+", "null", "=x"]
[[dimensions]]
key = "marks"
label = "Marks"
question = "Which ones?"
type = "choices"
options = ["a", "b", "ab", "-", { key = "w", label = "Work, study" }]
allows_not_applicable = true
[[dimensions]]
key = "warmth"
label = "Warmth"
question = "How warm?"
scale = { min = 1, max = 5 }
"""


def study_under(framework, path, write):
    make.command("load_framework", path)
    study = create_study("s", framework)
    make.command("import_conversations", write(TEXTS, "texts.csv"), "--study", "s")
    return study


@pytest.fixture
def coding(db, write):
    return study_under("coding", make.INPUTS / "coding.toml", write)


@pytest.fixture
def odd(db, write):
    return study_under("odd", write(ODD, "odd.toml"), write)


@pytest.fixture
def load(write):
    return lambda text, *more, name="file.csv": make.command(
        "import_ratings", write(text, name), "--study", "s", *more
    )


@pytest.fixture
def refused(write):
    return lambda text, *more: make.refusal("import_ratings", write(text), "--study", "s", *more)


def exported(layout="long", *more, slug="s"):
    return make.records(make.command("export", "--study", slug, "--layout", layout, *more).out)


def values(slug="s"):
    return [row["value"] for row in exported(slug=slug)]


def test_an_option_is_read_by_key_or_label_in_any_case_and_language(coding, load):
    cells = "advice", " REFLECTION ", "ثناء", "2 - Advice", "Praise (4)", "['question']"
    load(LONG + "".join(f"c1,2,r{n},behaviour,{cell}\n" for n, cell in enumerate(cells)))
    assert values() == ["advice", "reflection", "praise", "advice", "praise", "question"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("health|work", "work|health"),
        ("Work | Health", "work|health"),
        ("work, health", "work|health"),
        ("work;health;", "work|health"),
        ('["health", "work"]', "work|health"),
        ("['health' 'work']", "work|health"),
        ('{"choices": ["work", "health"]}', "work|health"),
        ("None", "none"),
        ("[]", "none"),
    ],
)
def test_several_options_are_read_as_tools_write_them(coding, load, cell, expected):
    cell = cell.replace('"', '""')
    load(f'id,topics\nc1,"{cell}"\nc2,"{cell}"\nc3,family\n')
    assert values() == [expected, expected, "family"]


def test_label_studios_choices_are_read(coding, load):
    def task(key, *choices):
        result = [{"from_name": "topics", "value": {"choices": choices}}]
        return {"data": {"id": key}, "annotations": [{"completed_by": 1, "result": result}]}

    load(json.dumps([task("c1", "work", "family"), task("c2", "health"), task("c3")]))
    assert values() == ["work|family", "health", "none"]


def test_lists_beside_a_list_of_raters_are_each_raters_answer(coding, load):
    load(json.dumps([{"id": "c1", "raters": ["a", "b"], "topics": [["work", "family"], []]}]))
    assert values() == ["work|family", "none"]


@pytest.mark.parametrize(
    "text",
    [
        "id,topics_work,topics_family,topics_health\nc1,1,1,0\nc2,0,0,0\nc3,,,\n",
        "id,topics:::work,topics:::family\nc1,true,true\nc2,false,false\n",
        "id,Topics [Work],Topics [Family]\nc1,Work,Family\nc2,No,No\n",
    ],
)
def test_a_tick_box_for_each_option_is_one_answer(coding, load, text):
    load(text)
    assert values() == ["work|family", "none"]


def test_a_survey_and_a_column_for_each_rater_hold_options(coding, load):
    load('rater,c1 - Topics,c2 - Topics\na,"work,health",none\n')
    load("id,b,c\nc3,none,family\n", "--dimension", "topics")
    assert values() == ["work|health", "none", "none", "family"]


def test_an_option_that_looks_like_a_gap_or_a_number_is_an_option(odd, load):
    cells = "None", "1.0", "0", "no", "-", "+", "r+", "NULL", "NA", ""
    rows = "".join(f"c1,r{n},{cell},\n" for n, cell in enumerate(cells))
    load(f"id,rater,code,warmth\n{rows}c2,r0,1,0\n", "--shift=1", "--closing-number")
    assert values() == ["none", "1", "0", "no", "'-", "'+", "R+", "null", "1", "1"]


def test_punctuation_that_tells_options_apart_counts():
    names = OptionNames((one, one) for one in ("R+", "<18", "a", "b", "ab", "x, y"))
    assert [names.one(one) for one in ("R-", "R", ">18", "r +")] == [None, None, None, "R+"]
    assert [names.several(one) for one in ("a|b", "a,b", "x, y, ab")] == [
        *[["a", "b"]] * 2,
        ["x, y", "ab"],
    ]


def test_an_unknown_code_is_asked_about(coding, load, refused):
    text = LONG + "c1,2,a,behaviour,advice\nc1,3,a,behaviour,reflexion\n"
    said = refused(text)
    assert "line 3" in said
    assert "The nearest is “reflection”" in said
    assert '--label="behaviour: reflexion=reflection"' in said
    load(text, "--label=behaviour: reflexion=reflection")
    assert values() == ["advice", "reflection"]


@pytest.mark.parametrize("cell", ["0", "none", "advice|praise", "Score: 1"])
def test_a_choice_takes_one_option_and_no_number(coding, refused, cell):
    assert "takes one of" in refused(f"{LONG}c1,2,a,behaviour,{cell}\n", "--closing-number")


def test_a_label_holds_only_where_its_meaning_is_an_answer(coding, load):
    text = "id,turn,behaviour,depth,response\nc1,2,1,1,\nc1,4,,,1\n"
    load(text, "--label=1=reflection", "--label=response: 1=change")
    assert values() == ["reflection", "1", "change"]


def test_a_label_for_a_scale_does_not_silently_drop_an_option(odd, load, refused):
    text = "id,code,warmth\nc1,0,0\nc2,1,3\n"
    assert "perhaps for a scale" in refused(text, "--label=0=ignore")
    load(text, "--label=0=ignore", "--label=code: 0=0")
    assert values() == ["0", "1", "3"]


def test_repeats_of_options_have_no_mean(coding, load, refused):
    text = LONG + "c1,2,a,behaviour,question\nc1,2,a,behaviour,reflection\n"
    assert "question and reflection, and options have no mean" in refused(text, "--repeats=mean")
    load(text, "--repeats=last")
    load(LONG + "c1,,a,topics,work\n" * 3 + "c1,,a,warmth,1\nc1,,a,warmth,2\n", "--repeats=mean")
    assert values() == ["work", "1.5", "reflection"]


def test_a_row_for_each_chosen_option_can_be_joined(coding, load, refused):
    ticks = ("c1", "work"), ("c1", "Health"), ("c1", "work"), ("c2", "none"), ("c2", "none")
    text = "id,rater,topics,warmth\n" + "".join(f"{id},a,{one},3\n" for id, one in ticks)
    assert "its own row, join keeps them all" in refused(text)
    for row in ("c1,a,none,3", "c2,a,work,3", "c1,a,family,4"):
        message = refused(text + row, "--repeats=join")
        assert "they disagree" in message
        assert "join" not in message
    assert "give --repeats join" in refused("id,topics\nc1,work\nc1,health\n")
    one_only = LONG + "c1,2,a,behaviour,advice\nc1,2,a,behaviour,praise\n"
    assert "they disagree" in refused(one_only, "--repeats=join")
    load(text, "--repeats=join")
    assert values() == ["work|health", "3", "none", "3"]


def test_a_label_holds_for_each_of_several_options_in_a_cell(coding, load):
    text = 'id,rater,topics\nc1,a,"1,3"\nc2,a,"[2, 9]"\nc3,a,9\nc3,b,work; 2\n'
    load(
        text, *(f"--label=topics: {one}" for one in ("1=work", "2=family", "3=health", "9=ignore"))
    )
    assert values() == ["work|health", "family", "work|family"]


def test_a_comma_in_a_label_does_not_look_like_another_option(odd):
    marks = odd.framework.dimensions.get(key="marks").answers
    assert marks.in_words(marks.value_of(["a", "b"])) == "a, b"
    assert marks.in_words(marks.value_of(["a", "w"])) == "a; Work, study"


def test_a_label_that_overrules_a_key_does_so_in_a_list_too(odd, load):
    load("id,rater,marks\nc1,r,a\nc2,r,a|w\n", "--label=marks: a=b")
    assert values() == ["b", "b|w"]


def test_a_turn_is_rated_only_where_the_question_is_asked(coding, load, refused):
    assert "turn 1 is the seeker's" in refused(LONG + "c1,1,a,behaviour,advice\n")
    assert "turn 2 is the supporter's" in refused(LONG + "c1,2,a,response,change\n")
    coding.framework.dimensions.update(allows_not_applicable=True)
    load("id,turn,behaviour,depth,response\nc1,1,N/A,N/A,change\nc1,2,advice,,N/A\n")
    assert values() == ["change", "advice"]
    assert [row[1] for row in ratings_template(coding)[1][:5]] == [1, 2, 3, 4, None]


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
@pytest.mark.parametrize("layout", ["long", "wide"])
def test_an_export_imports_back(odd, load, tmp_path, layout, format):
    load('id,code,marks\nc1,=x,"-|Work, study"\nc2,none,none\nc3,1,N/A\n')
    file = tmp_path / f"out.{format}"
    make.command("export", "--study", "s", "--layout", layout, "--output", file)
    create_study("again", "odd", conversations_from=odd)
    make.command("import_ratings", file, "--study", "again")
    assert values("again") == values() == ["'=x", "'-|w", "none", "none", "1", "N/A"]


def test_history_and_quotes_have_keys(coding, load, refused):
    load("id,turn,behaviour\nc1,2,advice\n")
    text = "id,turn,behaviour,behaviour_quote\nc1,2,praise,Words\n"
    assert "is stored as advice, but the file has praise" in refused(text)
    load(text, "--replace")
    assert [(r["old_value"], r["new_value"]) for r in exported("history")] == [("advice", "praise")]
    assert [row["value"] for row in exported("quotes")] == ["praise"]


def test_an_answer_needs_its_condition_from_the_file_or_the_study(coding, load, refused):
    said = refused("id,turn,behaviour,depth\nc1,2,reflection,2\nc1,3,advice,1\n")
    assert "line 3: file's depth for turn 3" in said
    assert "only if their behaviour is reflection" in said
    assert "only if" in refused(LONG + "c1,2,b,behaviour,reflection\nc1,2,a,depth,1\n")
    load(LONG + "c1,2,a,behaviour,reflection\n")
    first = coding.imports.first()
    coding.framework.dimensions.update(allows_not_applicable=True)
    load(LONG + "c1,2,a,depth,1\nc1,3,a,depth,N/A\nc1,3,a,behaviour,advice\n")
    assert values() == ["reflection", "1", "advice"]
    assert "First undo" in make.refusal("undo_import", first.pk, "--study", "s")


def test_replacing_an_answer_withdraws_the_later_one_until_undone(coding, load):
    load("id,turn,behaviour,depth\nc1,2,reflection,2\n")
    said = load("id,turn,behaviour,depth\nc1,2,advice,\n", "--replace").said
    assert "withdraws 1 stored answer" in said
    assert values() == ["advice"]
    assert [row["new_value"] for row in exported("history")] == ["advice", "withdrawn"]
    make.command("undo_import", coding.imports.first().pk, "--study", "s")
    assert values() == ["reflection", "2"]


def test_keeping_an_answer_leaves_out_what_follows_the_files(coding, load):
    load("id,turn,behaviour\nc1,2,advice\n")
    load("id,turn,behaviour,depth\nc1,2,reflection,2\nc1,3,reflection,3\n", "--keep-existing")
    assert values() == ["advice", "reflection", "3"]


def test_gold_is_the_plurality_and_the_analysis_has_shares(coding, load):
    load(
        "id,turn,dimension,a,b,c\n"
        "c1,2,behaviour,praise,praise,advice\nc1,3,behaviour,praise,advice,\n"
    )
    make.command("set_gold", "--study", "s", "--raters", "a,b,c")
    gold = [row for row in exported("long", "--gold") if row["rater"] == "gold"]
    assert [(row["turn"], row["value"]) for row in gold] == [("2", "praise")]
    share = exported("analysis")[0]["gold.behaviour.praise.turn"]
    assert float(share) == pytest.approx((2 / 3 + 1 / 2) / 2)


def test_the_codebook_has_the_options_and_conditions(coding):
    rows = {row["name"]: row for row in exported("codebook")}
    assert [rows["reflection"][name] for name in ("entry", "dimension", "guidance")] == [
        *("option", "behaviour", "Says back what was meant.")
    ]
    assert rows["depth"]["only_if"] == "behaviour is reflection"
    assert (rows["response"]["type"], rows["response"]["speaker"]) == ("choice", "seeker")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,speaker,text\nc,client,A.\nc,therapist,B.\nc,therapist,C.\n", ()),
        ('id,transcript\nc,"Client: A.\nTherapist: B.\nTherapist: C."\n', ()),
        ("id,transcript\nc,Client: A. Therapist: B. Therapist: C.\n", ()),
        ("id,transcript\nc,Client: A. ### Therapist: B. ### C.\n", ("--turn-separator=###",)),
        ('id,transcript\nc,"Ana: A.\nBen: B.\nBen: C."\n', ("--first-speaker=seeker",)),
        ("id,Client 1,Therapist 1,Client 2,Therapist 2\nc,A.,B.,,C.\n", ()),
        ("id,Client 1,Therapist 2,Therapist 3\nc,A.,B.,C.\n", ()),
        (
            "id,turn,speaker,text\nc,1,client,A.\nc,2,therapist,B.\nc,2,therapist,C.\n",
            ("--column=turn=order",),
        ),
        ('{"id": "c", "dialog": ["Client: A.", "Therapist: B.", "C."]}', ()),
        (
            '{"id": "c", "messages": [{"role": "user", "content": "A."}, '
            '{"role": "assistant", "content": "B."}, {"role": "assistant", "content": "C."}]}',
            (),
        ),
        (
            '{"id": "c", "prompt": "A.", "completion": '
            '[{"role": "assistant", "content": "B."}, {"role": "assistant", "content": "C."}]}',
            (),
        ),
    ],
)
def test_consecutive_turns_of_one_speaker_stay_apart(frameworks, write, text, options):
    study = create_study("s", "sense7")
    make.command("import_conversations", write(text), "--study", "s", *options)
    turns = [(turn["role"], turn["text"]) for turn in make.texts(study)["c"]]
    assert turns == [("seeker", "A."), ("supporter", "B."), ("supporter", "C.")]


def test_the_api_reads_and_writes_options(coding):
    api = Api.of(User.objects.create_superuser("scripter"))
    rating = {"conversation_id": "c1", "rater": "a", "dimension": "topics"}
    api.post("studies/s/ratings", [rating | {"value": ["health", "Work"]}])
    assert api.get("studies/s/ratings").json()["items"][0]["value"] == "work|health"
    first, second, *_ = api.get("frameworks/coding").json()["dimensions"]
    assert (first["type"], first["options"][2]["key"]) == ("choice", "reflection")
    assert first["translations"]["ar"]["options"][0]["label"] == "سؤال"
    assert (second["scale"]["max"], second["only_if"]) == (3, {"behaviour": ["reflection"]})


def test_the_preview_asks_which_option_a_code_is(coding, manager):
    page = upload(manager, "ratings", b"id,topics\nc1,wrok|health\nc2,none\n", slug="s")
    [field] = page.context["form"].questions[0].fields
    assert [key for key, _ in field.field.choices] == [
        *("", "work|health", "work", "family", "health", "none", "ignore")
    ]
    page = press(manager, page, "update", **{field.label: "work|health"})
    press(manager, page, "confirm", follow=False)
    assert values() == ["work|health", "none"]


def test_adjudicated_options_are_imported_and_exported(coding, load, manager):
    load("id,dimension,a,b\nc1,topics,work,none\n")
    make.command("set_gold", "--study", "s", "--raters", "a,b")
    text = "gold_set,conversation_id,dimension,turn,value,reason\npanel,c1,{},Agreed\n"
    page = steps.preview(manager, "adjudications", text.format("topics,,1"), "s")
    assert "takes any of" in steps.problems(page)
    page = steps.preview(manager, "adjudications", text.format("depth,2,1"), "s")
    assert "asked only if" in steps.problems(page)
    for cells in ("topics,,Health|work", "response,1,change"):
        steps.import_file(manager, "adjudications", text.format(cells), "s")
    rows = make.records(steps.export(manager, "adjudications", study="s").decode())
    assert [row["value"] for row in rows] == ["work|health", "change"]
