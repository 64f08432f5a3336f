"""A provider's certificate, kept fresh in its folder by whichever program uses it."""

import logging
import threading
from pathlib import Path

from hushwave_common import membership
from hushwave_common.certificates import Credentials
from hushwave_common.errors import HushwaveError

LOOK_SECONDS = 60
SETTLE_SECONDS = 3
"""How long a program that is ending waits for a renewal. One that is cut off loses nothing."""

log = logging.getLogger(__name__)


class Renewing:
    """With no folder, there is nowhere to keep a new certificate, and `credentials` stay as they are."""

    def __init__(self, credentials: Credentials, folder: Path | None) -> None:
        self.credentials, self._folder = credentials, folder
        self._next_look, self._lock = 0.0, threading.Lock()
        self._thread: threading.Thread | None = None

    def look(self, now: float) -> None:
        """Now and then starts a `refresh` in the background, so that a registrar that is down holds up no query."""
        if self._folder and now >= self._next_look:
            self._next_look = now + LOOK_SECONDS
            (thread := threading.Thread(target=self._try, args=(now,), daemon=True)).start()
            self._thread = thread

    def refresh(self, now: float, lasting_until: float = 0) -> None:
        """Takes a certificate that another program has renewed, and renews one that is due or would not last."""
        if self._folder is None:
            return
        with self._lock:
            kept = membership.load_credentials(self._folder)
            if kept.holder.lifetime[0] >= self.credentials.holder.lifetime[0] and kept != self.credentials:
                self.credentials = kept
            if membership.renewal_due(self.credentials, now) or self.credentials.holder.lifetime[1] < lasting_until:
                self.credentials = membership.renew(self.credentials)
                membership.save_credentials(self._folder, self.credentials)

    def settle(self) -> None:
        if self._thread:
            self._thread.join(SETTLE_SECONDS)

    def _try(self, now: float) -> None:
        try:
            self.refresh(now)
        except (HushwaveError, OSError) as error:
            log.warning("The certificate was not renewed, and that will be tried again. %s", error)
