"""A small client for calling the API in tests."""

import json

from django.test import Client

from frameworks.accounts import api_tokens


class Api:
    def __init__(self, token=""):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.client = Client(enforce_csrf_checks=True, headers=headers)

    @classmethod
    def of(cls, user):
        return cls(api_tokens.issue(user, "tests"))

    def get(self, path, **query):
        return self.client.get(f"/api/v1/{path}", query_params=query)

    def post(self, path, body=b"", content_type="application/json", **query):
        sent = body if isinstance(body, bytes | str) else json.dumps(body)
        return self.client.generic(
            "POST", f"/api/v1/{path}", sent, content_type, query_params=query
        )

    def pages(self, path, **query):
        page = {"next": ""}
        while page["next"] is not None:
            yield (page := self.get(path, after=page["next"], **query).json())

    def every(self, path, **query):
        return [item for page in self.pages(path, **query) for item in page["items"]]


def failure(response, status):
    """Check that the response is an error with this status, and return its JSON."""
    assert (response.status_code, response["Content-Type"]) == (status, "application/json")
    assert set(response.json()) == {"detail", "problems", "problem_count"}
    return response.json()
