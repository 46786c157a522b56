import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "annotation_site.settings")
application = get_wsgi_application()

from frameworks.storage.upgrade import open_until_exit  # noqa: E402 (it needs the apps loaded)

open_until_exit()
