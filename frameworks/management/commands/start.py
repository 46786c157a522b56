"""`attune start` serves the site, and runs a worker beside it."""

import logging
import webbrowser
from argparse import ArgumentParser
from threading import Thread
from typing import Any

from django.conf import settings
from django.db import connection

from annotation_site import public_url
from frameworks.accounts import invitations, links, roles
from frameworks.hosting import private_files
from frameworks.hosting.server import Server
from frameworks.hosting.worker_process import worker_process
from frameworks.management.base import AttuneCommand
from frameworks.management.demo import load_demo_once
from frameworks.refusal import Refusal
from frameworks.wording import quoted


class Command(AttuneCommand):
    help = "Set up the data folder if need be, and serve the site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: this computer only")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
        address = parser.add_mutually_exclusive_group()
        address.add_argument(
            "--public-url", metavar="URL", help="the address that others open; it is remembered"
        )
        address.add_argument(
            "--no-public-url", action="store_true", help="forget the remembered address"
        )

    def handle(self, *, host: str, port: int, no_browser: bool, **options: Any) -> None:
        new_url = _new_url(options["public_url"], options["no_public_url"])
        if new_url is not None:
            _use(new_url)
        # The secret key is made on first use. Use it now, so that requests cannot race to make it.
        str(settings.SECRET_KEY)
        host = "127.0.0.1" if host == "localhost" else host
        server = _listen(host, port)
        in_url = f"[{host}]" if ":" in host else host
        if host not in ("0.0.0.0", "::"):
            settings.ALLOWED_HOSTS.append(in_url)
        links.note_address(f"http://{in_url}:{server.port}")
        load_demo_once()
        token = None if roles.managers().exists() else invitations.invite_first_admin()
        connection.close()
        if new_url is not None:
            # Save the new public URL at this point: late enough that a failed start does not change
            # it, and before the worker and the report processes start and read it.
            _remember(new_url)

        self._describe(host)
        if token:
            self._give_first_link(token)
        logging.getLogger("django.security.DisallowedHost").addFilter(_explain_unknown_host)
        server.stop_on_signals()
        self.say("Press Ctrl+C to stop.")

        if not no_browser:
            page = links.local_link(token) if token else links.local_address()
            Thread(target=webbrowser.open, args=[page], daemon=True).start()
        with worker_process():
            server.run()

    def _describe(self, host: str) -> None:
        address, here = links.site_address(), links.local_address()
        self.say(f"Attune keeps its data in {settings.ATTUNE_HOME}", f"It is serving at {address}/")
        if here != address:
            self.say(f"On this computer, you can also open {here}/")
        if public_url.from_environment():
            self.say("The public address is set by ATTUNE_PUBLIC_URL.")
        elif settings.ATTUNE_PUBLIC_URL:
            self.say("The public address is remembered. To forget it, start with --no-public-url.")
        if settings.ATTUNE_PUBLIC_URL or not public_url.is_loopback(host):
            self.say(links.of_links())
        if public_url.is_loopback(host):
            return
        if settings.ATTUNE_BEHIND_PROXY:
            self.say(
                "Warning: other computers can connect without going through the HTTPS proxy, and "
                "Attune believes what they say of their address. Let only the proxy reach this "
                "port, or leave out --host."
            )
        else:
            self.say(
                "Warning: other computers can reach this site without HTTPS, so passwords and "
                "conversations cross the network unencrypted."
            )

    def _give_first_link(self, token: str) -> None:
        self.say("Open this one-time link to create the first admin:")
        self.stdout.write(links.link(token))
        self.stdout.flush()
        if links.local_address() != links.site_address():
            self.say(f"On this computer, the same link is {links.local_link(token)}")


def _new_url(typed: str | None, forget: bool) -> str | None:
    """Return the public URL given on the command line.

    Return "" if the saved URL is to be forgotten, and None if it is to stay as it is.
    """
    if typed is None and not forget:
        return None
    try:
        url = "" if typed is None else public_url.clean(typed)
    except ValueError as error:
        raise Refusal(f"--public-url cannot be {quoted(typed or '')}. {error}") from error
    if (overriding := public_url.from_environment()) not in ("", url):
        raise Refusal(
            f"ATTUNE_PUBLIC_URL is set to {overriding}, which every command "
            "would go on using. Unset it, or leave out the option."
        )
    return url


def _use(url: str) -> None:
    """Apply a new public address to the settings, which were loaded before the options were read.

    This is safe only because no middleware has read the settings yet.
    """
    for name, value in public_url.django_settings(url, settings.ATTUNE_HSTS_DAYS).items():
        setattr(settings, name, value)


def _remember(url: str) -> None:
    path = settings.ATTUNE_HOME / public_url.FILE
    try:
        if url:
            with private_files.written_whole(path) as partial:
                partial.write_text(url)
        else:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"{path} cannot be changed: {private_files.reason(error)}.") from error


def _explain_unknown_host(record: logging.LogRecord) -> bool:
    """A logging filter that rewrites Django's DisallowedHost error as advice to use --public-url.

    Django's own message has a traceback, and says to edit ALLOWED_HOSTS, which users cannot do.
    """
    record.msg = "A request for %r was refused. If that is this site, give it as --public-url."
    record.args = (vars(record)["request"].META.get("HTTP_HOST", "")[:200],)
    record.exc_info = None
    return True


def _listen(host: str, port: int) -> Server:
    if not 0 <= port <= 65535:
        raise Refusal("--port must be from 0 to 65535.")
    try:
        return Server(host, port)
    except (OSError, ValueError) as error:
        raise Refusal(
            f"Attune cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. "
            "If Attune is not already running there, choose another --port."
        ) from error
