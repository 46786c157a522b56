"""Caddy on loopback, from the Caddyfile in docs/deploying.md with only its addresses changed."""

import re
import shutil
import subprocess
import time
from contextlib import contextmanager

from tests.sites import ROOT

PROGRAM = shutil.which("caddy")
NAME = "attune.localhost"  # Browsers take it for loopback without asking DNS.
_MANUAL = (ROOT / "docs/deploying.md").read_text("utf-8")

# These keep Caddy from calling out, listening beyond loopback, or changing the system's trust.
_ONLY_HERE = """
admin off
local_certs
skip_install_trust
ocsp_stapling off
default_bind 127.0.0.1
"""


def start_options(https):
    """Return the options that the manual's service gives to `attune start`."""
    options = re.search(r"ExecStart=\S+ start (.*--public-url.*)", _MANUAL)[1]
    return options.replace("attune.example.org", f"{NAME}:{https}").split()


def _configuration(https, http, port):
    block = re.search(r"```caddyfile\n(.*?)```", _MANUAL, re.DOTALL)[1]
    for written, here in {
        "{": f"{{{_ONLY_HERE}http_port {http}\nhttps_port {https}",
        "attune.example.org": NAME,
        "127.0.0.1:8000": f"127.0.0.1:{port}",
    }.items():
        assert written in block
        block = block.replace(written, here, 1)
    return block


@contextmanager
def serving(folder, https, http, port):
    """Yield the file of Caddy's root certificate. Its log is `log` in the folder."""
    folder.mkdir()
    (folder / "Caddyfile").write_text(_configuration(https, http, port))
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [PROGRAM, "run"], cwd=folder, env={"HOME": str(folder)}, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 60
        while not all(
            step in log.read_text() for step in ("serving initial", "obtained successfully")
        ):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield folder / ".local/share/caddy/pki/authorities/local/root.crt"
    finally:
        process.terminate()
        process.wait(30)
