"""A provider's folder: its credentials, the sealing key that homes pin, and the homes' keys that it pins."""

from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from hushwave_common import membership
from hushwave_common.certificates import Credentials, Role
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically
from hushwave_provider.pins import open_pins

SEALING_KEY = "sealing-key.pem"


def join(folder: Path, invite: str) -> Credentials:
    if (folder / membership.PEM_FILES[0]).exists():
        raise HushwaveError(
            f"{folder} holds a provider's keys, which are left as they are. Name another with --provider."
        )
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not (folder / SEALING_KEY).exists():
        pem = X25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        write_atomically(folder / SEALING_KEY, pem)
    open_pins(folder, [])
    return membership.join_into(folder, invite, Role.PROVIDER)


def open_folder(folder: Path) -> tuple[Credentials, X25519PrivateKey]:
    path = folder / SEALING_KEY
    if not path.exists():
        raise HushwaveError(f"{folder} is not a provider's folder. Run `hushwave provider join`, or check --provider.")
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except ValueError:
        key = None
    if not isinstance(key, X25519PrivateKey):
        raise HushwaveError(
            f"{path} is not an X25519 key. Put your copy back, or join and pair anew in another folder."
        )
    return membership.load_credentials(folder), key
