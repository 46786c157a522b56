"""The options that map a file of ratings, on files other than the samples."""

import pytest

from frameworks.accounts import mentions
from tests import make
from tests.exchange.test_field_files import in_short, study_for

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def s():
    return study_for("")


@pytest.fixture
def run(s, write):
    def run(content, *options, name="f.csv"):
        return make.command("import_ratings", write(content, name), "--study=s", *options).said

    return run


@pytest.fixture
def refused(s, write):
    return lambda content, *options: make.refusal(
        "import_ratings", write(content), "--study=s", *options
    )


@pytest.mark.parametrize(
    ("rows", "outcome"),
    [
        ("a;2,4\nb;4,2\nc;3", "stores"),
        ("a;2,4\nb;3,0", "stores"),
        ("a;4,5\nb;3", "stores"),
        ("a;4,5\nb;3.5", "asks"),
        ("a;2,4\nb;3", "asks"),
        ("a;2,4\nb;4,2\nc;3.5", "asks"),
    ],
)
def test_the_decimal_mark_is_decided_for_the_file(run, refused, rows, outcome):
    said = (refused if outcome == "asks" else run)(f"id;empathy\n{rows}")
    assert ("two answers in one cell" in said) == (outcome != "stores")


def test_a_shift_leaves_labels_alone_and_zero_says_there_is_none(s, run, refused):
    content = "id,empathy\na,0\nb,3\nc,Somewhat"
    assert "seems coded 0 to 4" in refused(content)
    assert '--label="0=ignore"' in refused(content, "--shift=0")
    run(content, "--shift=1")
    assert in_short(s) == {"f": "aem1 bem4 cem3"}


def test_a_column_of_names_is_asked_about_unless_it_is_the_studys_metadata(s, run, refused, write):
    content = "id,Thema,empathy\na,Ana,1\nb,Ana,2\nc,Ben,3"
    assert "column Thema: it may name the rater" in refused(content)
    make.command("import_conversations", write("id,post,reply,Thema\na,x,y,Ana"), "--study=s")
    run(content)
    assert in_short(s) == {"f": "aem1 bem2 cem3"}


def test_a_lone_column_of_ratings_is_no_rater_while_another_may_name_them(refused):
    assert '"Wer=rater"' in refused("id,dimension,Wer,Wert\na,empathy,r1,3\nb,empathy,r2,4")


def test_further_numbers_are_asked_about_only_where_they_could_be_missed(s, run, refused):
    assert '"Q2=KEY"' in refused("id,rater,empathy,Q2\na,r,1,2")
    assert "=rater" in refused("id,empathy,relevance,fluency,Wer\na,1,1,1,1\nb,1,1,1,2")
    assert "empathy_2" in refused("id,rater,empathy,relevance,fluency,empathy_2\na,r,1,1,1,2")
    said = run("id,rater,empathy,relevance,fluency,sure,advice_giving\na,r,1,2,3,4,5")
    assert "Not used: “sure” and “advice_giving”" in said


def test_questions_asked_unequally_often_are_refused(refused):
    said = refused("rater,Empathy,Fluency,Empathy\nr1,1,2,3", "--conversations=a,b")
    assert "not asked equally often (empathy 2 and fluency 1)" in said


def test_page_numbers_are_not_taken_for_ids(s, run, refused, write):
    make.command("import_conversations", write("id,post,reply\n1,x,y\n2,x,z"), "--study=s")
    content = "rater,1 - Empathy,2 - Empathy\nr1,4,2"
    assert "--conversations" in refused(content)
    assert "1 different ids were given" in refused(content, "--conversations=a,a")
    run(content, "--conversations=2,1")
    assert in_short(s) == {"r1": "1em2 2em4"}


def test_two_ticks_in_point_columns_are_refused(refused):
    assert "“2 and 4” is not a rating" in refused("id,empathy:::2,empathy:::4\na,true,true")


def test_the_order_that_is_given_cannot_contradict_the_headers(s, run, refused):
    content = "rater,Chat b [Empathy],Chat a [Empathy]\nr1,4,2"
    assert "names the conversation “b”" in refused(content, "--conversations=a,b")
    run(content)
    assert in_short(s) == {"r1": "aem2 bem4"}


def test_erasing_a_rater_takes_their_name_out_of_the_mapping(s, run):
    run("id,rater,empathy\na,Ana B,1\nb,Odile,2", "--rater-name=Ana B=Odile")
    mentions.replace(s.raters.get(), ["Odile"], "erased", ())
    assert s.imports.first().mapping == {"rater_names": {"Ana B": "erased"}}


def test_a_judges_list_of_runs_is_settled_like_repeated_rows(s, run, refused):
    content = 'id,rater,empathy\na,j,"[4, 5, 3]"\nb,j,"[1, 2]"'
    assert "give --repeats with mean, first or last" in refused(content)
    run(content, "--repeats=mean")
    assert in_short(s) == {"j": "aem4 bem1.5"}


def test_a_judges_runs_in_one_record_are_not_offered_as_raters(refused):
    runs = '"judge": "j", "runs": [{"empathy": 4}, {"empathy": 5}]'
    said = refused(f'{{"id": "a", {runs}}}\n{{"id": "b", {runs}}}')
    assert " 1: they disagree" in said
    assert "--repeats raters" not in said


def test_a_row_without_a_dimension_can_be_left_out(s, run, refused):
    content = "id,rater,dimension,value\na,r,empathy,4\nb,r,,2"
    assert "line 3, column dimension: no dimension is named" in (said := refused(content))
    assert '--leave-out "dimension="' in said
    run(content, "--leave-out=dimension=")
    assert in_short(s) == {"r": "aem4"}


def test_a_raters_column_in_unknown_words_is_asked_about(refused):
    said = refused("id,r1,r2,r3\na,1,2,low\nb,5,4,high", "--dimension=empathy")
    assert "column r3: it may be one more rater" in said


def test_a_reply_with_an_id_of_its_own_is_found_by_context_and_system(s, run, write):
    replies = "id,context_id,system,post,reply\n71,c9,x,Hm,So\nc9_x,c8,y,Ha,Oh"
    make.command("import_conversations", write(replies), "--study=s")
    run("context_id,system,rater,empathy\nc9,x,r,4")
    assert in_short(s) == {"r": "71em4"}


def test_a_list_beside_the_ratings_gives_no_row_more_weight(s, run):
    run('id,rater,empathy,marked\na,j,5,"[1, 2, 3]"\na,j,1,"[2, 4]"', "--repeats=mean")
    assert in_short(s) == {"j": "aem3"}
