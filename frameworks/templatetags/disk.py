from django.template import Library

from frameworks.health import disk_trouble

register = Library()
register.simple_tag(disk_trouble)
