import re

from frameworks.models import Rater, Status
from frameworks.rating.next_conversation import next_submission
from tests import make


def order(rater):
    served = []
    while submission := next_submission(rater):
        assert next_submission(rater) == submission
        served.append(submission.conversation.key)
        rater.submissions.update(status=Status.SUBMITTED)
    return served


def test_each_rater_gets_everything_once_in_a_stable_order_of_their_own(frameworks):
    study = make.study_of({"imported": [1] * 30})
    one, two = (Rater.objects.create(study=study, name=name) for name in "ab")
    first = order(one)
    assert sorted(first) == sorted(make.texts(study)) != first != order(two)
    one.submissions.all().delete()
    assert order(one) == first


def test_a_conversation_without_text_is_never_served(study, write):
    make.command("import_conversations", write("id,transcript\nbare,\n"), "--study", "pilot")
    served = order(Rater.objects.create(study=study, name="a"))
    assert len(served) == 8
    assert "bare" not in served


def test_the_last_submit_leads_to_thanks(study):
    rater = make.rater(study)
    for number in range(1, 9):
        response = make.send(rater, f"/rate/pilot/{number}/", "123451")
    assert "All done" in rater.get(response.url).text


def test_a_rater_sees_no_other_rating_id_or_metadata(frameworks, write):
    make.command("create_study", "pilot", "--framework", "lend_an_ear")
    make.command(
        "import_conversations",
        write("id,post,reply,system\nhidden-id,Hi,Hello,hidden-bot"),
        "--study",
        "pilot",
    )
    make.command(
        "import_ratings",
        write("id,rater,advice_giving,comment\nhidden-id,hidden-one,4.375,hidden-note"),
        "--study",
        "pilot",
    )
    make.command("set_gold", "--study", "pilot", "--raters", "hidden-one")
    rater = make.rater(Rater.objects.get().study)
    for url in ("/", "/rate/pilot/guidelines/", "/rate/pilot/progress/", "/rate/pilot/1/"):
        page = rater.get(url).text
        assert "hidden-" not in page
        assert "4.37" not in page
    assert not re.search(r'name="q-\w+" value="\d" checked', page)


def test_each_turn_and_the_comment_set_their_own_direction_and_stay_text(study):
    rater = make.rater(study)
    pages = ""
    for number in range(1, 9):
        pages += rater.get(f"/rate/pilot/{number}/").text
        make.send(rater, f"/rate/pilot/{number}/", "123451")
    assert '<p dir="auto">لم أحصل على الترقية، وقال المدير OK فقط.</p>' in pages
    assert re.search(r'<textarea name="comment"[^>]* dir="auto"', pages)
    assert "&lt;b&gt;really&lt;/b&gt;" in pages
