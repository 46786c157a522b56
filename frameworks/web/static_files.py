"""Serving scripts and style sheets, compressed.

Pages are not compressed, because the size of a compressed page can give away a secret in it.
"""

from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from whitenoise.middleware import WhiteNoiseMiddleware


class Middleware(WhiteNoiseMiddleware):
    """WhiteNoise, which by itself sends only those compressed copies that are on the disk."""

    def serve(self, static_file: Any, request: HttpRequest) -> HttpResponseBase:
        # Compressing marks the ETag as weak, and WhiteNoise would not know it again.
        if known := request.META.get("HTTP_IF_NONE_MATCH"):
            request.META["HTTP_IF_NONE_MATCH"] = known.removeprefix("W/")
        response: HttpResponseBase = super().serve(static_file, request)
        if response.status_code == 200 and response["Content-Type"].startswith("text/"):
            return GZipMiddleware(self.get_response).process_response(request, response)
        return response
