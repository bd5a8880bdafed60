"""Reading private keys, public keys and certificates, in the formats that OpenSSH reads."""

import base64
import io
from contextlib import suppress
from pathlib import Path

import paramiko
from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from ttviz_core.basics.errors import first_line
from ttviz_core.remote.errors import RemoteError

_OPENSSH_START = b"-----BEGIN OPENSSH PRIVATE KEY-----"
_OPENSSH_MAGIC = b"openssh-key-v1\0"
_CURVES = (ec.SECP256R1, ec.SECP384R1, ec.SECP521R1)


class Locked(Exception):
    """The key needs a passphrase, or another one."""


def private_key(path: Path, passphrase: str | None = None) -> paramiko.PKey:
    """paramiko's own reader rejects PKCS#8."""
    try:
        data = path.read_bytes()
        load = serialization.load_ssh_private_key if _OPENSSH_START in data else serialization.load_pem_private_key
        return _for_paramiko(load(data, passphrase.encode() if passphrase else None))
    except OSError as error:
        raise RemoteError(
            f"The key {path} cannot be read: {first_line(error)}. Check that file, or load the key into ssh-agent."
        ) from error
    except TypeError:
        raise Locked from None
    except UnsupportedAlgorithm as error:
        raise RemoteError(
            f"The key {path} is of a kind that ttviz cannot read, such as a hardware key. "
            "Load it into ssh-agent with ssh-add."
        ) from error
    except (ValueError, InvalidTag) as error:
        if passphrase:
            raise Locked from None
        raise RemoteError(
            f"{path} is not a private key that ttviz can read. "
            "Choose an Ed25519, ECDSA or RSA key, or load this one into ssh-agent."
        ) from error


def _for_paramiko(key: object) -> paramiko.PKey:
    if isinstance(key, rsa.RSAPrivateKey):
        return paramiko.RSAKey(key=key)
    if isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, _CURVES):
        return paramiko.ECDSAKey(vals=(key, key.public_key()))
    if isinstance(key, ed25519.Ed25519PrivateKey):
        text = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )
        return paramiko.Ed25519Key(file_obj=io.StringIO(text.decode()))
    raise UnsupportedAlgorithm(type(key).__name__)


def public_key(path: Path) -> bytes | None:
    """As OpenSSH finds it: in the file, in the `.pub` beside it, or in the part of a locked key that is not locked."""
    for file in (path, Path(f"{path}.pub")):
        with suppress(OSError, ValueError):
            return bytes(paramiko.PublicBlob.from_file(file).key_blob)
    with suppress(OSError, ValueError):
        body = base64.b64decode(path.read_bytes().partition(_OPENSSH_START)[2].partition(b"-----")[0])
        if body.startswith(_OPENSSH_MAGIC):
            header = paramiko.Message(body.removeprefix(_OPENSSH_MAGIC))
            _cipher, _kdf, _kdf_options = (header.get_binary() for _ in range(3))
            _key_count = header.get_int()
            return bytes(header.get_binary())
    return None


def certificate(path: Path) -> paramiko.PublicBlob:
    try:
        return paramiko.PublicBlob.from_file(path)
    except (OSError, ValueError) as error:
        reason = first_line(error) if isinstance(error, OSError) else "it is not in OpenSSH's format"
        raise RemoteError(f"The certificate {path} cannot be read: {reason}. Get a new one.") from error


def certifies(certificate: bytes, key: bytes) -> bool:
    """A key is a type and its numbers. Its certificate starts with a type, a nonce and the same numbers."""
    signed, bare = paramiko.Message(certificate), paramiko.Message(key)
    kind, _nonce, _key_kind = signed.get_binary(), signed.get_binary(), bare.get_binary()
    numbers = bare.get_remainder()
    return b"-cert-" in kind and bool(numbers) and signed.get_remainder().startswith(numbers)
