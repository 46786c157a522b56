import atexit
import os
import secrets
import shutil
import tempfile

os.environ["ATTUNE_HOME"] = tempfile.mkdtemp(prefix="attune-tests-")
os.environ.pop("ATTUNE_PUBLIC_URL", None)
os.environ["DATABASE_URL"] = os.environ.get("ATTUNE_TEST_DATABASE_URL", "")
if os.environ["DATABASE_URL"]:  # A generated key is in the database, which not every test may use.
    os.environ["ATTUNE_SECRET_KEY"] = secrets.token_urlsafe(50)
atexit.register(shutil.rmtree, os.environ["ATTUNE_HOME"], ignore_errors=True)

from annotation_site.settings import *  # noqa: E402, F403
from annotation_site.settings import ATTUNE_HOME, DATABASES  # noqa: E402

if not os.environ["DATABASE_URL"]:
    # A file, so that tests of locking see the same SQLite as users do.
    DATABASES["default"]["TEST"] = {"NAME": str(ATTUNE_HOME / "test.sqlite3")}
    # This database need not survive a power cut. Tests that start a site use the real settings.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Otherwise every test client lists all static files.
ATTUNE_REPORT_PROCESSES = 0  # Another process could not see a test's uncommitted rows.
