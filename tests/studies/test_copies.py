from frameworks.models import Study
from frameworks.studies import setup
from frameworks.studies.next_round import start_next_round
from tests import make


def test_a_study_knows_its_rounds_copies_and_loaded_packages(frameworks, tmp_path):
    study = make.study()
    second = start_next_round(study, "second", fresh=0)
    copy = setup.create_study("copy", study.framework.key, conversations_from=second)
    make.command("export", "--study", "copy", "--layout", "study", "--output", tmp_path / "p.zip")
    make.command("load_study", tmp_path / "p.zip", "--study", "loaded")

    assert [one.slug for one in study.copies] == ["second", "copy", "loaded"]
    assert [one.slug for one in copy.copies] == ["loaded"]
    assert Study.objects.named("loaded").copies == []
