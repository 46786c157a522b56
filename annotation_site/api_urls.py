"""The routes of a request under /api/. See frameworks/api/lazy_routes.py."""

from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import RedirectView

from frameworks.api import errors
from frameworks.api.v1 import api

to_docs = csrf_exempt(RedirectView.as_view(pattern_name="api:openapi-view"))

urlpatterns = [
    re_path(r"^api/(?:v1/?)?$", to_docs, name="api_home"),
    path("api/v1/", api.urls),
]

handler400 = errors.bad_request
handler404 = errors.no_route
handler500 = errors.server_error
