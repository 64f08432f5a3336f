"""One gateway, from its secrets and its socket to its end."""

import asyncio
import base64
import ipaddress
import logging
import os
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from yarl import URL

from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically
from hushwave_common.invite import host_and_port
from hushwave_provider.asynchronous import AsyncProvider
from hushwave_provider.gateway.events import EventLog
from hushwave_provider.gateway.homes import Homes
from hushwave_provider.gateway.routes import Routes
from hushwave_provider.gateway.webhook import SECRET_PREFIX, Webhook
from hushwave_provider.pins import writing

TOKEN_FILE, WEBHOOK_SECRET_FILE = "gateway-token", "webhook-secret"
CODES_SECONDS = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """`hushwave provider serve --help` explains each."""

    folder: Path
    listen: str
    webhook: str | None = None
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    unencrypted: bool = False


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[None]:
    host, port = host_and_port(settings.listen)
    tls = _tls(settings.tls_certificate, settings.tls_key)
    _refuse_exposure(settings, host)
    async with AsyncProvider.from_folder(settings.folder) as provider:
        token = _secret(settings.folder / TOKEN_FILE, "hwg_")
        secret = _secret(settings.folder / WEBHOOK_SECRET_FILE, SECRET_PREFIX)
        homes = Homes(provider, (events := EventLog()).publish)
        runner = web.AppRunner(
            Routes(provider, homes, events, token).application(), access_log=None, shutdown_timeout=1
        )
        await runner.setup()
        try:
            await _listen(web.TCPSite(runner, host, port, ssl_context=tls), settings.listen)
            async with asyncio.TaskGroup() as tasks:
                work = [homes.run(), events.beat(), _keep_codes(provider)]
                if settings.webhook:
                    work.append(Webhook(settings.webhook, secret, homes.present).run(events.follow(homes.present)))
                started = list(map(tasks.create_task, work))
                yield
                for task in started:
                    task.cancel()
        finally:
            await runner.cleanup()


async def _listen(site: web.TCPSite, address: str) -> None:
    try:
        await site.start()
    except OSError as error:
        remedy = "Free the port, or give another with --listen."
        raise HushwaveError(f"Cannot listen on {address}.", remedy, detail=error.strerror) from None


async def _keep_codes(provider: AsyncProvider) -> None:
    while True:
        try:
            if count := await provider.restore_codes():
                log.warning("The coordinator had lost %d waiting codes. They work again.", count)
        except (HushwaveError, OSError) as error:
            log.warning("The waiting codes could not be checked. %s", error)
        await asyncio.sleep(CODES_SECONDS)


def _refuse_exposure(settings: Settings, host: str) -> None:
    """Opened answers leave this machine only under TLS, unless the provider says that its network is private."""
    private = "or --unencrypted if nobody else can read that network"
    if not (_is_loopback(host) or settings.tls_certificate or settings.unencrypted):
        raise HushwaveError(
            f"On {host}, answers and the token would travel in the clear. Give --tls-certificate, {private}."
        )
    if settings.webhook is not None:
        url = _url(settings.webhook)
        if not (url.scheme == "https" or _is_loopback(url.host or "") or settings.unencrypted):
            raise HushwaveError(f"Events would travel to {url.host} in the clear. Give an https:// URL, {private}.")


def _url(text: str) -> URL:
    with suppress(ValueError):
        if (url := URL(text)).scheme in ("http", "https") and url.host and url.port and not re.search(r"\s", text):
            return url
    raise HushwaveError("The webhook is not a URL. Write it as https://HOST/PATH.")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _tls(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if certificate is None:
        if key:
            raise HushwaveError("--tls-key needs --tls-certificate. Give both.")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise HushwaveError(
            f"{certificate} is not a certificate that goes with the key. Give both in PEM, with no passphrase."
        ) from None
    return context


def _secret(path: Path, prefix: str) -> str:
    """Made at the first start, and again if the file is deleted."""
    if not path.exists():
        with writing(path.parent):
            write_atomically(path, b"%s%s\n" % (prefix.encode(), base64.b64encode(os.urandom(33))))
    secret = path.read_text("utf-8-sig", "replace").strip()
    if not re.fullmatch(f"{prefix}([A-Za-z0-9+/]{{4}}){{8,}}([A-Za-z0-9+/]{{3}}=|[A-Za-z0-9+/]{{2}}==)?", secret):
        raise HushwaveError(f"{path} must hold {prefix} and at least 24 bytes in base64. Delete it to get a new one.")
    return secret
