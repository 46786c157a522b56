"""One settings file, driven by the environment variables listed in docs/operating.md."""

import gc
import os
import sys
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path

import platformdirs
from django.utils.functional import lazy

from annotation_site import database, public_url, secret_key

# A wheel holds templates, static and fixtures inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
ASSETS_DIR = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

ATTUNE_HOME = (
    Path(os.environ.get("ATTUNE_HOME") or platformdirs.user_data_dir("attune", appauthor=False))
    .expanduser()
    .resolve()
)
try:
    ATTUNE_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
except OSError as error:
    sys.exit(f"Attune cannot keep its data in {ATTUNE_HOME}: {error.strerror}. Set ATTUNE_HOME.")


def _number(name: str, default: int) -> int:
    value = os.environ.get(name, str(default))
    if not value.isdecimal():
        sys.exit(f"{name} must be a whole number, not “{value}”.")
    return int(value)


ATTUNE_INVITATION_DAYS = _number("ATTUNE_INVITATION_DAYS", 14)
ATTUNE_MAX_FILE_MB = _number("ATTUNE_MAX_FILE_MB", 200)
ATTUNE_MAX_UNPACKED_MB = _number("ATTUNE_MAX_UNPACKED_MB", 1000)
ATTUNE_MAX_COLUMNS = _number("ATTUNE_MAX_COLUMNS", 2000)
ATTUNE_MAX_JSON_DEPTH = _number("ATTUNE_MAX_JSON_DEPTH", 50)
ATTUNE_MAX_CONVERSATION_BYTES = _number("ATTUNE_MAX_CONVERSATION_BYTES", 1_000_000)
ATTUNE_MAX_TURNS = _number("ATTUNE_MAX_TURNS", 2000)
ATTUNE_MAX_SCALE_POINTS = _number("ATTUNE_MAX_SCALE_POINTS", 101)
ATTUNE_MAX_COMMENT_LENGTH = _number("ATTUNE_MAX_COMMENT_LENGTH", 10_000)
ATTUNE_REPORT_PROCESSES = _number("ATTUNE_REPORT_PROCESSES", 3)
ATTUNE_IDLE_SECONDS = _number("ATTUNE_IDLE_SECONDS", 300)
# How many requests may wait for a report at once. This is half of the four threads that WSGI
# servers often have. `attune start` has more threads, and raises the number.
ATTUNE_WAITING_REQUESTS = _number("ATTUNE_WAITING_REQUESTS", 2)
ATTUNE_PUBLISHED_URL = os.environ.get(
    "ATTUNE_PUBLISHED_URL",
    "https://github.com/aakriti1kumar/"
    "replication-data-and-code-when-LLMs-reliable-empathic-communication/"
    "archive/713458108e28897fccf136a6337296b5199cb617.zip",
)

DEBUG = False
SECRET_KEY = os.environ.get("ATTUNE_SECRET_KEY") or lazy(secret_key.read_or_create, str)(
    ATTUNE_HOME
)

# Browsers' HSTS preload list demands a year, so with less nobody can enrol the domain unasked.
ATTUNE_HSTS_DAYS = _number("ATTUNE_HSTS_DAYS", 30)
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
SECURE_REDIRECT_EXEMPT = [r"^healthz$"]

# The public address decides the next two settings, the allowed hosts, and whether to use HTTPS.
ATTUNE_PUBLIC_URL: str
ATTUNE_BEHIND_PROXY: bool
globals().update(public_url.django_settings(public_url.configured(ATTUNE_HOME), ATTUNE_HSTS_DAYS))

# Other sites are told only the origin, because a path can hold a token. `no-referrer` would go too
# far: browsers would then leave out the origin that Django's CSRF check needs.
SECURE_REFERRER_POLICY = "strict-origin"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        **{name: ["'none'"] for name in ("default-src", "base-uri", "frame-ancestors")},
        **{f"{name}-src": ["'self'"] for name in ("script", "style", "connect")},
        "img-src": ["'self'", "data:"],
        "form-action": ["'self'"],
    }
}

DATABASES = {"default": database.configured(os.environ.get("DATABASE_URL", ""), ATTUNE_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "frameworks",
    "axes",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "django_tasks",
    "django_tasks_db",
    "import_export",
]
MIDDLEWARE = [
    "frameworks.accounts.proxy.assume_https",
    "csp.middleware.CSPMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "frameworks.accounts.proxy.allow_local_http",
    "frameworks.web.static_files.Middleware",
    "frameworks.api.lazy_routes.middleware",
    "frameworks.hosting.request_size.middleware",
    "frameworks.web.double_submit.middleware",
    "frameworks.web.next_page.middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "frameworks.web.response_header.middleware",
    "frameworks.web.deleted_during_request.Middleware",
    "frameworks.admin.recorded.middleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "annotation_site.urls"
API_URLCONF = "annotation_site.api_urls"
WSGI_APPLICATION = "annotation_site.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.i18n",
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "frameworks.admin.access.for_templates",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "django.templatetags.i18n",
                "frameworks.admin.reports.tags",
                "frameworks.admin.tags",
                "frameworks.web.tags",
            ],
        },
    }
]

# With no queues listed, a task may name any queue.
TASKS = {"default": {"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": []}}

# An import may have a file for each rater, and its preview a field for each column.
DATA_UPLOAD_MAX_NUMBER_FILES = 500
DATA_UPLOAD_MAX_NUMBER_FIELDS = ATTUNE_MAX_COLUMNS + 10_000

STATIC_URL = "/static/"
# Swagger UI comes from django-ninja, which as an installed app would be imported at every start.
_NINJA = Path(find_spec("ninja").origin).parent  # type: ignore[arg-type, union-attr]
STATICFILES_DIRS = [ASSETS_DIR / "static", _NINJA / "static"]
WHITENOISE_USE_FINDERS = True

LOGIN_URL = LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
# Cookies are shared by every port of a host, so Django's usual names would clash on localhost.
SESSION_COOKIE_NAME = "attune_session"
CSRF_COOKIE_NAME = "attune_csrf"
SESSION_ENGINE = "frameworks.accounts.sessions"
SESSION_COOKIE_AGE = 30 * 24 * 3600
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
AUTHENTICATION_BACKENDS = [
    "frameworks.accounts.sign_in.LockOut",
    # Every stored session names this path, so changing it would sign everybody out.
    "frameworks.accounts.sessions.Backend",
]
# A lock-out is for one username at one address. By address alone, one person could lock out a whole
# lab, and by username alone, a stranger could lock out a rater.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = AXES_ENABLE_RETRY_AFTER_HEADER = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_HANDLER = "frameworks.accounts.sign_in.Failures"
AXES_USERNAME_CALLABLE = "frameworks.accounts.sign_in.tried_name"
AXES_CLIENT_IP_CALLABLE = "frameworks.accounts.proxy.client_address"

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ar", "العربية")]
LOCALE_PATHS = [_PACKAGE / "locale"]
LANGUAGE_COOKIE_NAME = "attune_language"
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"without_tokens": {"class": "annotation_site.logs.WithoutTokens"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "without_tokens"}},
    "root": {"handlers": ["stderr"]},
    "loggers": {
        # Warnings would print every 404 and every wrong password.
        "axes": {"level": "ERROR"},
        "django": {"handlers": ["stderr"], "level": "ERROR", "propagate": False},
        "uvicorn": {"level": "ERROR"},
    },
}

# NumPy and scikit-learn would start a thread for each core. Those wait for one another by spinning,
# so one busy core makes a report many times slower. They read these variables on import.
os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", OMP_NUM_THREADS="1")

# sacreBLEU installs lxml. With it, openpyxl would no longer read workbooks through defusedxml.
os.environ["OPENPYXL_LXML"] = "False"

# A report makes millions of objects that live long. By default, Python looks for garbage after
# every 700 new objects, which takes a tenth of the report's time.
gc.set_threshold(20_000)
