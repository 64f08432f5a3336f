"""The codes that a provider has given out: whom each was for, and the offer, in case the coordinator loses it."""

from pathlib import Path

import msgspec

from hushwave.v1.identity_pb2 import Offer, SignedOffer
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically
from hushwave_common.pairing import code_of
from hushwave_provider.pins import FORMAT, writing

OFFERS = "offers"
MAX_LABEL = 200


class KeptOffer(msgspec.Struct, frozen=True):
    signed: bytes
    """A serialized SignedOffer. The secret half of its code cannot be told from it."""
    label: str
    """The provider's own name for the household. It is sent nowhere."""
    valid_seconds: float
    format: str = FORMAT

    @property
    def offer(self) -> Offer:
        return Offer.FromString(SignedOffer.FromString(self.signed).offer)


class Offers:
    """By the public half of the code. With no folder, they last as long as this does."""

    def __init__(self, folder: Path | None) -> None:
        self._root = folder and folder / OFFERS
        self._known: dict[str, KeptOffer] = {}

    def keep(self, offer: KeptOffer) -> None:
        code = code_of(SignedOffer.FromString(offer.signed))
        if self._root:
            with writing(self._root):
                self._root.mkdir(0o700, exist_ok=True)
                write_atomically(self._root / f"{code}.json", msgspec.json.encode(offer))
        self._known[code] = offer

    def all(self) -> dict[str, KeptOffer]:
        """Also those of other programs that share the folder."""
        for path in self._root.glob("[A-Z2-7]*.json") if self._root else ():
            self.get(path.stem)
        return dict(self._known)

    def get(self, code: str) -> KeptOffer | None:
        if code not in self._known and self._root and (path := self._root / f"{code}.json").exists():
            self._known[code] = _read(path)
        return self._known.get(code)


def tidy_label(typed: str) -> str:
    label = " ".join(typed.split())
    if len(label) > MAX_LABEL or not label.isprintable():
        raise HushwaveError(
            f"The label {label[:40]!r} is not printable text of up to {MAX_LABEL} characters. Change it."
        )
    return label


def _read(path: Path) -> KeptOffer:
    try:
        if (offer := msgspec.json.decode(path.read_bytes(), type=KeptOffer)).format == FORMAT:
            return offer
    except msgspec.DecodeError:
        pass
    raise HushwaveError(f"{path} is damaged, or from a newer Hushwave. Put your copy back, delete it, or upgrade.")
