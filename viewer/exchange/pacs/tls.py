"""TLS in both directions. The other side's certificate is always verified."""

import ssl
from typing import NoReturn

from viewer.errors import InputError, blaming
from viewer.exchange.pacs.nodes import Tls


def tls_context(tls: Tls, listening: bool = False) -> ssl.SSLContext:
    def refuse_password() -> NoReturn:
        # OpenSSL would ask for it on a terminal that nobody is looking at.
        raise InputError(f"{tls.key or tls.certificate}: the private key must not need a password.")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if listening else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_mode = ssl.CERT_REQUIRED
    if tls.authority:
        with blaming(f"{tls.authority} cannot be read as PEM certificates", OSError, ValueError):
            context.load_verify_locations(tls.authority)
    else:
        context.load_default_certs()
    if tls.certificate:
        with blaming(f"{tls.certificate} and its private key cannot be read", OSError, ValueError):
            context.load_cert_chain(tls.certificate, tls.key or None, refuse_password)
    return context
