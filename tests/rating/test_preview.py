from frameworks.models import Rater, Submission
from frameworks.studies.setup import update_study
from tests import make


def test_an_admins_preview_walks_the_pages_and_stores_nothing(study, manager):
    update_study(study, consent="Agree?")
    url = "/admin/studies/pilot/as-rater/"
    assert "Agree?" in manager.get(url).text
    first = manager.post(manager.post(url).url).url
    assert make.send(manager, first, "12").status_code == 422
    assert make.send(manager, first, "123451").url == f"{url}?page=2"
    assert (Rater.objects.count(), Submission.objects.count()) == (0, 0)
