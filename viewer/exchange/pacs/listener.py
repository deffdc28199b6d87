"""The port that a C-MOVE delivers to. It is open during one retrieval, to the node that was asked."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

from pydicom import uid
from pynetdicom import AE, AllStoragePresentationContexts, evt
from pynetdicom.events import Event
from pynetdicom.transport import ThreadedAssociationServer

from viewer.errors import blaming
from viewer.exchange.pacs.link import MAX_PDU_BYTES, PLAIN_SYNTAXES, Link
from viewer.exchange.pacs.tls import tls_context
from viewer.exchange.pacs.transport import POLL_S, cut

# In order of preference: a node that can send an image without loss is never asked to lose some of it.
COMPRESSED_SYNTAXES = [
    *(uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.HTJ2KLossless),
    *(uid.RLELossless, uid.JPEG2000, uid.JPEGExtended12Bit, uid.JPEGBaseline8Bit),
]


class _Server(ThreadedAssociationServer):
    senders: set[str]
    tls: ssl.SSLContext | None
    patience_s: float
    # One for each connection, beneath any TLS, to cut it by.
    handles: list[socket.socket]
    turned_away: set[str]

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if client_address[0] not in self.senders:
            self.turned_away.add(
                f"A delivery from {client_address[0]}, which is not the node, was turned away."
            )
            return False
        self.handles.append(request.dup())
        return True

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        # The handshake is made here, where a silent caller holds up nobody else.
        try:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            request.settimeout(self.patience_s)
            stream = self.tls.wrap_socket(request, server_side=True) if self.tls else request
            self.finish_request(stream, client_address)
        except OSError:
            self.turned_away.add("A delivery failed to connect; with TLS, check both certificates.")
            request.close()


@contextmanager
def listening(link: Link, take: Callable[[Event], int]) -> Iterator[set[str]]:
    """Yields a set that gathers, as sentences, why callers were turned away."""
    node = link.node
    receiver = AE(node.own_ae_title.strip())
    receiver.require_called_aet, receiver.maximum_pdu_size = True, MAX_PDU_BYTES
    receiver.acse_timeout = receiver.dimse_timeout = receiver.network_timeout = node.timeout_s
    for context in AllStoragePresentationContexts:
        receiver.add_supported_context(str(context.abstract_syntax), [*PLAIN_SYNTAXES, *COMPRESSED_SYNTAXES])
    tls = tls_context(node.tls, listening=True) if node.tls else None
    with blaming(f"The other senders of {node.name} cannot be found", OSError, UnicodeError):
        others = {str(each[4][0]) for host in node.other_senders for each in socket.getaddrinfo(host, None)}
    with blaming(f"Port {node.own_port} cannot be opened to receive the images", OSError):
        # On the one interface that faces the node.
        made = receiver.make_server(
            (link.own_address, node.own_port),
            evt_handlers=[*link.signs_of_life, (evt.EVT_C_STORE, take)],
            server_class=_Server,
        )
    server, over = cast(_Server, made), threading.Event()
    server.senders, server.tls, server.patience_s = {link.their_address, *others}, tls, node.timeout_s
    server.handles, server.turned_away, server.timeout = [], set(), POLL_S
    cast(socket.socket, server.socket).settimeout(POLL_S)

    def serve() -> None:
        # Not `serve_forever`, which collects garbage: only the window's thread may do that.
        while not over.is_set():
            server.handle_request()

    thread = threading.Thread(name="pacs-listen", target=serve, daemon=True)
    thread.start()
    try:
        yield server.turned_away
    finally:
        over.set()
        thread.join()
        for handle in server.handles:
            cut(handle)
            handle.close()
        with suppress(OSError):
            server.server_close()
