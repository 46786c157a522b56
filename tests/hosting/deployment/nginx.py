"""nginx on loopback, from the block in docs/deploying.md with only its addresses changed."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from tests.sites import ROOT

PROGRAM = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]


def _configuration(folder, https, http, first, second):
    manual = (ROOT / "docs/deploying.md").read_text("utf-8")
    block = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
    for written, here in {
        ":8001": f":{first}",
        ":8002": f":{second}",
        "listen 80;": f"listen 127.0.0.1:{http};",
        "listen 443 ": f"listen 127.0.0.1:{https} ",
        "https://attune.example.org": f"https://127.0.0.1:{https}",
        "attune.example.org": "127.0.0.1",
        "/etc/ssl/attune": str(folder),
        "/var/log/nginx": str(folder),
    }.items():
        assert written in block
        block = block.replace(written, here)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder / kind};\n" for kind in kinds)
    # Both logs are on by default, as in a distribution's own nginx.conf.
    return (
        f"daemon off; master_process off; pid {folder}/pid; error_log {folder}/error.log;\n"
        f"events {{}}\nhttp {{\naccess_log {folder}/access.log;\n{temporary}{block}}}\n"
    )


@contextmanager
def serving(folder, https, http, first, second):
    folder.mkdir()
    certify = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
        "-subj /CN=127.0.0.1 -keyout key.pem -out fullchain.pem"
    )
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(_configuration(folder, https, http, first, second))
    process = subprocess.Popen([PROGRAM, "-e", folder / "error.log", "-c", folder / "nginx.conf"])
    try:
        while not (folder / "pid").exists():  # nginx writes it once the ports are open.
            assert process.poll() is None, (folder / "error.log").read_text()
            time.sleep(0.05)
        yield
    finally:
        process.terminate()
        process.wait(30)
