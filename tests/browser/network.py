"""A bad connection between a rating page and the server. The test decides each request's fate."""

import json
import sqlite3
from contextlib import closing, suppress

from playwright.sync_api import Error


def intercept(page, pattern, handler):
    """Route an open page's requests. Chromium may still let some by when `route` has returned."""
    page.route(pattern, handler)
    page.route("**/intercepted", lambda route: route.fulfill(status=204))
    for _ in range(3000):
        if page.evaluate("fetch('/intercepted').then((reply) => reply.status)") == 204:
            return
    raise AssertionError("The page's requests are not intercepted.")


def close_offline(page):
    """Stop the page's script first, since a tab is back online for a moment while it closes."""
    page.evaluate("() => { window.fetch = () => new Promise(() => {}); }")
    page.goto("about:blank")
    page.close()


class Network:
    """It holds every POST of a rating page, until the test lets it through or drops it."""

    def __init__(self, page):
        self.page, self.held, self.copies, self.is_good = page, [], [], False
        intercept(page, "**/rate/*/*/", self._hold)

    def wait_for(self, count=1):
        for _ in range(3000):
            if len(self.held) >= count:
                return
            self.page.wait_for_timeout(10)
        raise AssertionError(f"The page sent {len(self.held)} requests, not {count}.")

    def deliver(self, at=0):
        route, request = self.held.pop(at)
        response = self._send(request)
        with suppress(Error):  # The page may have given up on it.
            route.fulfill(response=response)

    def lose_reply(self, at=0):
        self._send(self.held[at][1])
        self.drop(at)

    def drop(self, at=0):
        with suppress(Error):
            self.held.pop(at)[0].abort()

    def repeat(self, at):
        """An earlier request reaches the server now, again or for the first time."""
        self._send(self.copies[at])

    def recover(self):
        """From now on the connection is good."""
        self.is_good = True
        while self.held:
            self.deliver()

    def _hold(self, route):
        sent = route.request
        if sent.method != "POST" or self.is_good:
            return route.continue_()
        self.copies.append((sent.url, sent.headers, sent.post_data))
        self.held.append((route, self.copies[-1]))
        return None

    def _send(self, request):
        url, headers, body = request
        return self.page.request.post(url, headers=headers, data=body)


def stored_work(site, rater, number):
    """Its status, its submitted answers and comment, and its latest ones, which may be a draft."""
    with closing(sqlite3.connect(site.home / "attune.sqlite3")) as database:
        rows = database.execute(
            """SELECT s.status, s.comment, s.draft,
            d.key || IIF(r.turn, '-' || r.turn, ''), r.value FROM frameworks_rater p
            JOIN frameworks_submission s ON s.rater_id = p.id
            LEFT JOIN frameworks_rating r ON r.submission_id = s.id
            LEFT JOIN frameworks_dimension d ON d.id = r.dimension_id
            WHERE p.name = ? AND s.number = ?""",
            [rater, number],
        ).fetchall()
    status, comment, draft, *_ = rows[0]
    submitted = {"answers": {key: value for *_, key, value in rows if key}, "comment": comment}
    latest = {name: json.loads(draft)[name] for name in submitted} if draft else submitted
    return status, submitted, latest
