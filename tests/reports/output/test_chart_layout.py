"""How a chart is fitted to the card that shows it."""

from xml.etree import ElementTree

import pytest

from frameworks.reports.output.charts.layout import SCREENS
from tests import make

ANSWERS = [1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 2, 4]


@pytest.mark.parametrize("screen", SCREENS)
def test_a_chart_is_as_wide_as_its_card(frameworks, manager, screen):
    make.study_of(dict.fromkeys(["a", "b", "a rater with a rather long name"], ANSWERS), gold="ab")
    for name in ("verdicts", "length_bias", "estimates"):
        url = f"/admin/studies/made/charts/{name}.svg?theme=light&screen={screen}"
        svg = ElementTree.fromstring(manager.get(url).content)
        assert float(svg.get("width")) == pytest.approx(SCREENS[screen].width, rel=0.12)
