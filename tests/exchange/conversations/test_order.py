"""Which columns give the order of turns, and when Attune asks."""

import pytest

from tests import make
from tests.exchange.conversations.steps import (
    FOUR,
    ROLES,
    WORDS,
)

pytestmark = pytest.mark.usefixtures("frameworks")


def rows(header, cells, places=(1, 0, 3, 2)):
    lines = (f'c,"{cells[at]}",{ROLES[at]},{WORDS[at]}\n' for at in places)
    return f"id,{header},speaker,text\n{''.join(lines)}"


@pytest.mark.parametrize(
    "cells",
    [
        "2026-03-01T10:00:05Z|2026-03-01T12:00:06+02:00|2026-03-01 10:01|2026-03-02",
        "1772359205|1772359205.5|1772359300|1772359400",
        "9:59|10:00|10:00:30|75:00:00",
        "11:58 AM|11:59 AM|12:01 PM|1:00 PM",
        "31/01/2026 23:59|01/02/2026 00:01|02/02/2026 00:00|01/03/2026 09:00",
        "1/31/26 9:00 AM|1/31/26 1:00 PM|2/1/26 9:00 AM|2/1/26 10:00 AM",
        "01.02.2026 09:00|01.02.2026 10:00|01.02.2026 11:00|01.02.2026 12:00",
        "28 February 2026, 10:00|Mar 1, 2026 9:00|1 March 2026 10:00|1 April 2026",
        "5|10|20|100",
        "0,5|1,25|9|10,5",
        "1. März 2026 9:59|1. März 2026 10:00|1. März 2026 10:01|2. März 2026 08:00",
        "2026年3月1日 10:00|2026年3月1日 10:01|2026年3月1日 10:02|2026年3月1日 10:03",
        "9h59|10h01|10h02|10h04",
        "c_8|c_9|c_10|c_11",
        "0.5 s|1.25 s|1.5 s|10 s",
    ],
)
def test_any_column_of_times_or_numbers_can_be_the_order(load, cells):
    content = rows("wann", cells.split("|"))
    assert load(content, '--column "wann=order"', "--column wann=order") == {"c": FOUR}


def test_a_time_is_asked_about_only_where_it_disagrees_with_the_rows(load):
    times = ["10:00", "10:00", "10:02", "10:03"]
    assert load(rows("at", times, range(4))) == {"c": FOUR}
    late = "".join(f"k{n},10:00,user,Hi\n" for n in range(2100))
    content = rows("at", times[::-1], range(4)).replace("\n", f"\n{late}", 1)
    assert load(content, "at line 2102", "--column at=ignore")["c"] == FOUR


@pytest.mark.parametrize("cells", [[12, 3, 7, 40], [1, 2, 2, 1], [0.9, 0.1, 0.5, 0.95]])
def test_a_length_or_a_score_is_no_order(load, cells):
    assert load(rows("response_time", cells, range(4))) == {"c": FOUR}


@pytest.mark.parametrize(
    ("cells", "places", "words"),
    [
        ("01/02/2026|02/01/2026|03/03/2026|04/04/2026", range(4), "can be read in two ways"),
        ("1|2|soon|4", range(4), "“soon” in “at” is no time or number"),
        ("下午12:58|下午12:59|下午1:00|下午1:01", range(4), "is no time or number"),
        ("le 31/01/2026|le 01/02/2026|le 02/02/2026|le 03/02/2026", range(4), "is no time or"),
        ("1|2||4", range(4), "is no time or number"),
        ("10:00|10:00|10:01|10:01", (3, 2, 1, 0), "some have the same time"),
    ],
)
def test_an_order_that_is_not_clear_is_refused(load, write, cells, places, words):
    file = write(rows("at", cells.split("|"), places))
    assert words in make.refusal("import_conversations", file, "--study=t", "--column=at=order")


def test_an_unreadable_time_does_not_hide_the_order_of_the_others(load):
    content = rows("at", [f"2026-03-01 10:0{n}" for n in range(4)]) + "d,unknown,user,Hi\n"
    assert load(content, '"at=order"', "--column at=order") == {"c": FOUR, "d": "s:Hi"}


@pytest.mark.parametrize("cells", [[1, 2], [12, 17]])
def test_two_turns_may_be_in_the_wrong_order(load, cells):
    content = rows("msg_no", cells, (1, 0))
    assert load(content, '"msg_no=order"', "--column msg_no=order") == {"c": "s:Low.|S:Why?"}


def test_the_lengths_of_two_turns_are_no_order(load):
    assert load(rows("words", [12, 7], (0, 1))) == {"c": "s:Low.|S:Why?"}
