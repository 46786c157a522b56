"""A person who opens pages and sends their forms, over HTTP and without a browser."""

import re
from html.parser import HTMLParser

import requests
from installed import until


class Visitor:
    def __init__(self, site):
        self._site, self._session = site, requests.Session()
        self._session.trust_env = False  # no proxy

    def open(self, address):
        """Return the page at this address, once it no longer shows progress."""
        address = address if address.startswith("http") else self._site.url + address

        def finished():
            page = self._session.get(address, timeout=180)
            assert page.ok, f"{page.status_code} from {address}\n{self._site.said}"
            return None if _is_busy(page) else page

        return until(finished)

    def send(self, page, having, fields=None, files=None):
        """Send the page's last form that has this field or button, and return the next page."""
        form = [form for form in _Forms(page.text).forms if having in form][-1]
        values = {name: value for name, value in form.items() if value is not None}
        reply = self._session.post(page.url, values | (fields or {}), files=files, timeout=180)
        assert reply.ok, f"{reply.status_code} from {page.url}\n{self._site.said}"
        return self.open(reply.url) if _is_busy(reply) else reply

    def create_account(self, link, name):
        password = "tulip-harbour-9"
        fields = {"username": name, "password1": password, "password2": password}
        return self.send(self.open(link), "password1", fields)


def _is_busy(page):
    """A page shows progress in a part that replaces itself until the work is done."""
    return bool(re.search(r'hx-trigger="every \w+" hx-swap="outerHTML"', page.text))


class _Forms(HTMLParser):
    """Each form's fields with their values. A field that a browser would not send has None."""

    def __init__(self, text):
        super().__init__()
        self.forms, self._select = [], None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append({})
        elif tag == "option" and "selected" in given:
            self.forms[-1][self._select] = given["value"]
        elif tag in ("input", "select", "textarea", "button") and self.forms and "name" in given:
            self._select = given["name"]
            is_sent = given.get("type") not in ("radio", "checkbox", "file") or "checked" in given
            if tag == "input" and is_sent:
                self.forms[-1][given["name"]] = given.get("value", "")
            else:
                self.forms[-1].setdefault(given["name"], None)
