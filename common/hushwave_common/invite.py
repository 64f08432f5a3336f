"""Invites as the one string that people pass on, and the names and addresses in them."""

import base64
import re
import zlib
from copy import deepcopy
from functools import lru_cache
from urllib.parse import urlsplit

from cryptography import x509
from google.protobuf.message import DecodeError

from hushwave.v1.registrar_pb2 import Invite
from hushwave_common.certificates import holder_of
from hushwave_common.errors import HushwaveError

PREFIX = "hw1."
UPGRADE = ", on a Hushwave newer than 0.1.0: upgrade, then use this same invite"
"""Follows the role. That release cannot reach the registrar, but shows the role before it tries."""
NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")


def tidy_name(typed: str, what: str = "a member's name") -> str:
    """A member's name or a tag, which is like a DNS label."""
    name = typed.strip().lower()
    if not NAME.fullmatch(name):
        raise HushwaveError(
            f"{typed[:80]!r} cannot be {what}. Use up to 63 of the letters a to z, digits and inner dashes."
        )
    return name


def host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and re.fullmatch(r"[\w.:\[\]-]+", address, re.ASCII):
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise HushwaveError(f"{address!r} is not an address. Write it as HOST:PORT, such as hushwave.example.org:7443.")


@lru_cache(maxsize=4096)
def key_of(certificate: bytes) -> bytes:
    """The fingerprint of the identity key behind a DER certificate. It outlasts renewals."""
    return holder_of(x509.load_der_x509_certificate(certificate)).identity


def write_invite(invite: Invite) -> str:
    noted = deepcopy(invite)
    noted.role += UPGRADE
    content = noted.SerializeToString()
    return PREFIX + base64.urlsafe_b64encode(content + zlib.crc32(content).to_bytes(4)).decode().rstrip("=")


def read_invite(text: str) -> Invite:
    """Forgives the line breaks, quotes and words in front that mail and chat add."""
    _, found, rest = text.partition(PREFIX)
    if not found:
        raise HushwaveError(f"That is not an invite, which starts with {PREFIX!r}. Ask the operator for one.")
    try:
        content = base64.urlsafe_b64decode(re.sub(r"[^A-Za-z0-9_-]", "", rest) + "==")
        if content[:-4] and zlib.crc32(content[:-4]).to_bytes(4) == content[-4:]:
            invite = Invite.FromString(content[:-4])
            invite.role = invite.role.partition(",")[0]
            return invite
    except (ValueError, DecodeError):
        pass
    raise HushwaveError("The invite is cut short or mistyped. Copy the whole of it again, and nothing after it.")
