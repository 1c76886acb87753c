"""Which certificates a network camera may show."""

import socket
import ssl
from pathlib import Path
from urllib.parse import urlsplit

from halfseen.core.errors import InputError

SECURE_PORTS = {"https": 443, "rtsps": 322}


def is_secure(address: str) -> bool:
    return address.partition("://")[0].lower() in SECURE_PORTS


def tls_options(address: str, certificate: Path | None, timeout_s: float) -> dict[str, str]:
    """FFmpeg's options for a camera at `address` that must prove who it is.

    It is trusted if this machine's authorities vouch for it or, given a `certificate`, if it shows that one or one
    that is signed by it. `timeout_s` is how long to wait for it to show its own.
    """
    options = {"tls_verify": "1"}  # older releases of FFmpeg check nothing unless asked
    if certificate is None:
        authorities = ssl.get_default_verify_paths().cafile  # PyAV's wheels look only where Red Hat keeps them
        return options | ({"ca_file": authorities} if authorities else {})
    if not is_secure(address):
        raise InputError("--certificate is for an https:// or rtsps:// address; give one, or leave the option out")
    options["ca_file"] = str(certificate.absolute())
    if name := _name_in_own_certificate(address, certificate, timeout_s):
        options["verifyhost"] = name
    return options


def _name_in_own_certificate(address: str, certificate: Path, timeout_s: float) -> str | None:
    """A camera's certificate is made at the factory, so it names a model or serial number and not its address.

    That name may stand for the address only if the camera shows the user's very certificate: an authority's would
    vouch for other cameras too.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    try:
        context.load_verify_locations(certificate)
    except OSError as error:
        raise InputError(f"{certificate}: cannot be read as a certificate; export it as PEM (Base64)") from error
    try:
        url = urlsplit(address)
        with (
            socket.create_connection((url.hostname, url.port or SECURE_PORTS[url.scheme]), timeout_s) as plain,
            context.wrap_socket(plain, server_hostname=url.hostname) as camera,
        ):
            shown = ssl.DER_cert_to_PEM_cert(camera.getpeercert(binary_form=True) or b"")
            fields: dict = camera.getpeercert() or {}
    except ssl.SSLCertVerificationError as error:
        raise InputError(
            f"{certificate}: it does not vouch for this camera ({error.verify_message}); export the camera's again"
        ) from None
    except (OSError, ValueError):  # FFmpeg will fail too, and say why
        return None
    if b"".join(shown.encode().split()) not in b"".join(certificate.read_bytes().split()):
        return None
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in fields.get("subject", ()) for kind, name in part if kind == "commonName"]
    return names[0] if names else None
