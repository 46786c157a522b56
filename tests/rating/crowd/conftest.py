import pytest

from frameworks.models import CrowdLink
from frameworks.rating.crowd.links import save_link
from frameworks.studies.setup import update_study


@pytest.fixture
def link(study):
    update_study(study, consent="I am **18** or older.")
    save_link(
        study, cap=3, completion_code="DONE42", completion_url="https://example.org/?cc=DONE42"
    )
    return CrowdLink.objects.get()
