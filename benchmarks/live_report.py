"""The heat map of a million ratings and of a large crowd, through the real view and template."""

import json
import sqlite3
import statistics
from pathlib import Path

from benchmarks.measuring import seconds, show, show_ratio, sized

_FETCH = """SELECT s.conversation_id, s.rater_id, r.dimension_id, r.turn, r.value
FROM frameworks_rating r JOIN frameworks_submission s ON s.id = r.submission_id"""


def run(scratch: Path) -> None:
    from benchmarks.studies import LARGE, SMALL, loaded

    million, tenth = loaded(scratch, LARGE), loaded(scratch, SMALL)
    cost = million.python("-m", __name__)
    times = json.loads(cost.output)
    fetch = seconds(lambda: sqlite3.connect(million.database).execute(_FETCH).fetchall(), 3)
    show_ratio("first heat map / bare fetch, 1,020,000 ratings", times["first"], fetch, most=2)
    for change in ("one rating", "an outsider's six ratings", "a member's six ratings"):
        show_ratio(f"refresh after {change} / first", times[change], times["first"], most=0.1)
    show(
        "peak memory of that server, MB",
        cost.megabytes,
        f"verdicts took {times['verdicts']:.1f} s",
        most=600,
    )

    with_crowd = loaded(scratch, LARGE, workers=sized(2000, tiny=5))
    crowd = json.loads(with_crowd.python("-m", __name__).output)
    show_ratio(
        "first heat map, 2,000 workers / a million ratings", crowd["first"], times["first"], most=1
    )
    large, small = (home.attune("report", "gold").seconds for home in (million, tenth))
    show_ratio("attune report gold, 1,020,000 / 102,000 ratings", large, small, most=5)


def _in_server() -> dict[str, float]:
    import django

    django.setup()
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.test import Client

    from frameworks.models import Origin, Rating, Study, Submission, rating_writes
    from frameworks.reports.data import snapshot

    settings.ATTUNE_REPORT_PROCESSES = 0  # Otherwise a repeated request gets a stored response.
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("benchmark"))
    study = Study.objects.get()
    dimensions = [dimension.pk for dimension in study.framework.dimensions.all()]

    def page(path: str = "", polled: bool = False) -> None:
        response = client.get(
            f"/admin/studies/big/{path}", headers={"HX-Request": "true"} if polled else {}
        )
        assert response.status_code == 200

    def first() -> None:
        snapshot._latest.clear()
        page()

    def refresh(rater: str, asked: list[int]) -> float:
        """Take some ratings away, catch up, then time the refresh after they come in anew."""
        own = Submission.objects.filter(rater__name=rater)[:7]
        Rating.objects.filter(submission__in=own, dimension__in=asked).delete()
        study.bump_revision(rated=[submission.conversation_id for submission in own])
        page()
        times = []
        for submission in own:
            sheet = {
                (submission.rater_id, submission.conversation_id): {(d, 0): 3.0 for d in asked}
            }
            rating_writes.write(study, rating_writes.compare(study, sheet), origin=Origin.BROWSER)  # type: ignore[arg-type]
            times.append(seconds(lambda: page(polled=True)))
        return statistics.median(times)

    page()  # Loads the libraries and templates, which a running server has already done.
    times = {"first": seconds(first, 3)}
    if study.raters.filter(name="r4").exists():
        times["one rating"] = refresh("r0", dimensions[:1])
        times["an outsider's six ratings"] = refresh("r4", dimensions)
        times["a member's six ratings"] = refresh("r1", dimensions)
        times["verdicts"] = seconds(lambda: page("verdicts/", polled=True))
    return times


if __name__ == "__main__":
    print(json.dumps(_in_server()))
