"""The tag that warns admins of a full disk."""

from django.template import Library

from frameworks.health import disk_trouble

register = Library()
register.simple_tag(disk_trouble)
