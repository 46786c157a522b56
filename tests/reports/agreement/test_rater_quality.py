"""The flag for implausible speed, in scripts with and without spaces."""

import pytest

from frameworks.models import Origin
from frameworks.reports.agreement.rater_quality import RaterQuality
from tests.reports.studies import analysis_of, three_raters


@pytest.mark.parametrize(
    "reply",
    ["word " * 300, "我很明白" * 150, "เขาสบายมาก" * 150, "我很明白" * 100 + " hello" * 100],
    ids=["English", "Chinese", "Thai", "Chinese and English"],
)
def test_a_long_reply_takes_time_to_read_in_any_script(frameworks, reply):
    """Each reply counts as 300 words, which take 30 seconds. The six questions take 3 more."""
    study = three_raters()
    study.conversations.update(turns=[{"role": "supporter", "text": reply}])
    hasty, careful, _ = study.raters.all()
    hasty.submissions.update(origin=Origin.BROWSER, seconds=10)
    careful.submissions.update(origin=Origin.BROWSER, seconds=40)
    quality = RaterQuality(analysis_of("made"), [hasty, careful])
    [flag] = quality.flags(hasty)
    assert flag.seen.endswith("typically 10 s, where that needs 33 s.")
    assert quality.flags(careful) == []
