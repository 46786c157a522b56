"""The entry point for a WSGI server other than `attune start`."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "annotation_site.settings")
application = get_wsgi_application()

from frameworks.hosting.upgrade import prepare_and_block_restores  # noqa: E402 (it needs the apps loaded)

prepare_and_block_restores()
