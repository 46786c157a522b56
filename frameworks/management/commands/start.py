import ipaddress
import webbrowser
from argparse import ArgumentParser
from threading import Thread
from typing import Any

from django.conf import settings
from django.db import connection

from frameworks.accounts import invitations, links, roles
from frameworks.exchange.demo import load_demo_once
from frameworks.management.base import AttuneCommand
from frameworks.management.server import Server
from frameworks.management.worker_process import worker_process
from frameworks.refusal import Refusal


class Command(AttuneCommand):
    help = "Set up the data folder if need be, and serve the site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: this computer only")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        parser.add_argument("--no-browser", action="store_true", help="do not open a browser")

    def handle(self, *, host: str, port: int, no_browser: bool, **options: Any) -> None:
        str(settings.SECRET_KEY)  # Made now, so that the first requests cannot race to make it.
        host = "127.0.0.1" if host == "localhost" else host
        server = _listen(host, port)
        local = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        settings.ALLOWED_HOSTS.append(local)
        links.note_address(f"http://{local}:{server.port}")
        load_demo_once()

        address = links.site_address()
        self.say(f"Attune keeps its data in {settings.ATTUNE_HOME}", f"It is serving at {address}/")
        if not _is_loopback(host) and not settings.ATTUNE_PUBLIC_URL.startswith("https:"):
            self.say(
                "Warning: other computers can reach this site without HTTPS, so passwords and "
                "conversations cross the network unencrypted."
            )
        if not roles.managers().exists():
            address = links.link(invitations.invite_first_admin())
            self.say("Open this one-time link to create the first admin:")
            self.stdout.write(address)
            self.stdout.flush()
        connection.close()
        server.stop_on_signals()
        self.say("Press Ctrl+C to stop.")

        if not no_browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with worker_process():
            server.run()


def _listen(host: str, port: int) -> Server:
    if not 0 <= port <= 65535:
        raise Refusal("--port must be from 0 to 65535.")
    try:
        return Server(host, port)
    except (OSError, ValueError) as error:
        raise Refusal(
            f"Attune cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. "
            "If it is not already running, choose another --port."
        ) from error


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
