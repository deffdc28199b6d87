"""The socket under an association.

It is connected here and not by pynetdicom, which cannot be cancelled meanwhile and only logs why it failed.
"""

import socket
import ssl
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, NamedTuple

from pynetdicom import AE
from pynetdicom.association import Association
from pynetdicom.transport import AssociationSocket

from viewer.errors import InputError, cause_of
from viewer.exchange.pacs.nodes import Node
from viewer.exchange.pacs.tls import tls_context
from viewer.progress import Progress

POLL_S = 0.02


class _Connected(socket.socket):
    def connect(self, address: Any) -> None:
        """It is connected already."""


class _ConnectedTls(ssl.SSLSocket):
    def connect(self, address: Any) -> None:
        """It is connected already."""


class Line(NamedTuple):
    stream: socket.socket
    # The same connection beneath any TLS, so that another thread can safely cut it.
    handle: socket.socket

    def close(self) -> None:
        cut(self.handle)
        self.handle.close()
        self.stream.close()


class Caller(AE):
    """An application entity that associates over a line that is open already."""

    def __init__(self, ae_title: str, line: Line) -> None:
        super().__init__(ae_title)
        self._line = line

    def _create_socket(self, assoc: Any, address: Any, tls_args: Any) -> AssociationSocket:
        made = super()._create_socket(assoc, address, tls_args)
        if made.socket:
            made.socket.close()
        made.socket = self._line.stream
        return made


def keep_answers_for_the_asker(association: Association) -> None:
    """pynetdicom's own thread polls for messages. On a busy computer it pauses too late, and discards an answer."""
    wait_for = association.dimse.get_msg
    association.dimse.get_msg = lambda block=False: wait_for(True) if block else (None, None)  # type: ignore[method-assign]


def cut(connection: socket.socket) -> None:
    """Wakes whichever thread is reading or writing."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def dial(node: Node, progress: Progress) -> Line:
    future: Future[Line] = Future()

    def work() -> None:
        try:
            future.set_result(_connect(node))
        except Exception as error:
            future.set_exception(error)

    # Neither looking up a name nor connecting can be interrupted, so a cancel leaves them behind.
    threading.Thread(name="pacs-dial", target=work, daemon=True).start()
    while not wait([future], POLL_S).done:
        if progress.cancelled:
            future.add_done_callback(lambda late: late.exception() or late.result().close())
            progress.check()
    try:
        return future.result()
    except (OSError, UnicodeError) as error:
        raise InputError(_explain(node, error)) from error


def _connect(node: Node) -> Line:
    context = node.tls and tls_context(node.tls)
    with socket.create_connection((node.host, node.port), node.timeout_s) as plain:
        # Every image is acknowledged by a small message, which must not wait for company.
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not (context and node.tls):
            return Line(_Connected(fileno=plain.dup().detach()), plain.dup())
        context.sslsocket_class = _ConnectedTls
        secured = context.wrap_socket(plain.dup(), server_hostname=node.tls.server_name or node.host)
        return Line(secured, plain.dup())


def _explain(node: Node, error: Exception) -> str:
    place = f"{node.host}, port {node.port}"
    if isinstance(error, socket.gaierror | UnicodeError):
        return f"{node.name}: no computer named {node.host} was found."
    if isinstance(error, TimeoutError):
        return f"{node.name} timed out: no answer from {place} in {node.timeout_s:g} s."
    if isinstance(error, ConnectionRefusedError):
        return f"{node.name} cannot be reached: nothing is listening at {place}."
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"The certificate of {node.name} is not trusted: {error.verify_message.rstrip('.')}."
    if node.tls and isinstance(error, ssl.SSLError | ConnectionResetError):
        return f"TLS with {node.name} failed. Check that port {node.port} takes TLS and trusts this computer."
    return f"{node.name} cannot be reached at {place}: {cause_of(error)}."
