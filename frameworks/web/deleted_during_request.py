"""Answering 404, not 500, when a study or rater is deleted during a request about it."""

from django.db import IntegrityError
from django.http import Http404, HttpRequest
from django.utils.deprecation import MiddlewareMixin

from frameworks.models import Rater, Study, Submission

_GONE = (Study.DoesNotExist, Rater.DoesNotExist, Submission.DoesNotExist)


class Middleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> None:
        route = request.resolver_match.kwargs if request.resolver_match else {}
        if not (slug := route.get("slug") or route.get("study")):
            return
        study_is_gone = isinstance(error, IntegrityError) and not Study.objects.filter(slug=slug)
        if study_is_gone or isinstance(error, _GONE):
            raise Http404 from error
