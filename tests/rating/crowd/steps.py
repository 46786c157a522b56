"""What a participant's browser does."""

import re
from urllib.parse import urlencode

from django.test import Client

from frameworks.models import Participant

RESUME = "/rate/pilot/"
SECRET = "6f1c09aa52e34b7d8c90d1e2"


def address(link, id="p1", secret=None):
    given = {"PROLIFIC_PID": id, "STUDY_ID": "5" * 24, "SESSION_ID": secret}
    return f"/crowd/{link.token}/?{urlencode({k: v for k, v in given.items() if v is not None})}"


def agreement(client, url):
    hidden = re.findall(r'name="(shown|visit)" value="([^"]*)"', client.get(url).text)
    return dict(hidden) | {"agree": ""}


def agree(link, id="p1", secret=None, client=None, **more):
    client, url = client or Client(), address(link, id, secret)
    return client.post(url, agreement(client, url) | more)


def is_in(response):
    return response.status_code == 302 and response.url == RESUME


def rater(id="p1"):
    return Participant.objects.get(platform_id=id).rater
