"""Reading one cell as a number or a rating."""

import pytest

from frameworks.exchange.imports.ratings.values import read_value
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading.numbers import number_in, read_number, whole_number_in
from frameworks.models import Dimension

EMPATHY = Dimension(key="empathy", label="Felt empathy", scale_min=1, scale_max=5)
OTHERS = [EMPATHY, Dimension(key="fluency", label="Fluency")]
CLOSING = Options(closing_number=True)


def refusal(text, options, others=OTHERS):
    with pytest.raises(BadCell) as caught:
        read_value(text, EMPATHY, options, others)
    return str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "Warm and specific. Rating: 4",
        "It names the feeling.\n\n**Score:** **4**.",
        "Step 2: It is warm.\nStep 3: Score - 4",
        "Warm, so I give it 4/5",
        "I would rate this response a 4 out of 5.",
        "I'd give it a score of 4",
        "The overall score is 4.",
        "Fluency: 2. Felt empathy (1-5): 4",
        "Empathy score = 4,0",
        "Quite warm. 4/5",
        "It is warm, though its fluency is poor. Score: 4",
        "**Fluency**\nRating: N/A\n**Empathy**\nRating: 4",
        "**Empathy**\n1. It names the feeling.\n### Score\n4",
        "It is warm in turn 2. Rating: [[4]]",
        "Score: 5 needs more than this. [RESULT] 4",
        "It names the feeling in turn 2.\n\n4",
        "At first, score: 3. Final score: 4",
        "It is warm. <score>4</score>",
        "رد دافئ. التقييم: ٤",
    ],
)
def test_a_rating_that_a_text_announces_is_taken_on_request(text):
    assert read_value(text, EMPATHY, CLOSING, OTHERS) == 4
    assert "--closing-number" in refusal(text, Options())


@pytest.mark.parametrize(
    "text",
    [
        "[ERROR] request failed after retry 3",
        "Request failed on attempt 3/5",
        "Retry: 3/5",
        "Error code: 4",
        "Error code:\n4",
        "Warm. Fluency - score: 2",
        "It is cold. For fluency, I give it 5",
        "Request failed (3)",
        "attempts=3",
        "Between the two, so 3.5",
        "Score: 3 or 4",
        "Score: 3-4",
        "Score: 4/10",
        "Empathy: 2. Fluency: 4",
        "Empathy score: 2. Fluency score: 4",
        "Score: 2. Or rather, score: 4",
        "Confidence score: 3",
        "I would not give it 5",
        "I give no rating because of error 4",
        "It does not deserve a score of 5.",
        "The highest score is 5.",
        "[[2]] or [[3]]",
        '{"empathy": 2, "fluency": {"score": 4}}',
        '```json\n{"fluency": {"score": 4',
    ],
)
def test_any_other_closing_number_is_refused_and_not_advised(text):
    assert "--closing-number" not in refusal(text, CLOSING) + refusal(text, Options())


@pytest.mark.parametrize("others", [OTHERS, []], ids=["in a study", "with no study"])
@pytest.mark.parametrize(
    "text",
    [
        "**Empathy**\nRating: N/A\n**Fluency**\nRating: 5",
        "Empathy: 2\nFluency: 4\nFinal score: 3",
        "Empathy 2/5.\nFluency [[5]]",
        "Empathy is weak (1/5). Fluency: score: 5",
    ],
)
def test_another_dimensions_rating_is_not_taken(text, others):
    assert "is not a rating" in refusal(text, CLOSING, others)


@pytest.mark.parametrize(
    ("text", "number"),
    [("2,5", 2.5), ("\u200f٢٫٥", 2.5), ("−１．５", -1.5), ("1\u202f234,5", 1234.5), ("1E-2", 0.01)],
)
def test_a_number_is_read_in_any_script(text, number):
    assert number_in(text) == read_number(text, "") == number
    assert whole_number_in(text) is None


@pytest.mark.parametrize("text", ["nan", "inf", "1_0", "4²", "1,2,3", "3 4", ""])
def test_what_only_looks_like_a_number_is_none(text):
    assert number_in(text) is None
