"""One association with a node: opened, watched for silence and for a cancel, and explained when it fails."""

import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import _config, build_context, evt
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from viewer.errors import InputError
from viewer.exchange.pacs.nodes import Node
from viewer.exchange.pacs.transport import POLL_S, Caller, Line, cut, dial, keep_answers_for_the_asker
from viewer.progress import Progress

PLAIN_SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
SUCCESS, PENDING = 0, (0xFF00, 0xFF01)
MAX_PDU_BYTES = 2**17
MAX_MESSAGE_BYTES = 2**31
# How long a node has to end in good order after a C-CANCEL.
_GRACE_S = 0.3
# By source and reason (PS3.8 §9.3.4).
_REJECTIONS = {
    (1, 3): "it does not know this computer's AE title, {own}",
    (1, 7): "its AE title is not {theirs}",
    (3, 1): "it is busy; try again later",
    (3, 2): "it has too many connections; try again later",
}
# By a status's leading hexadecimal digits; the first that fits is taken (PS3.4 §B.2.3, §C.4).
_STATUSES = {
    "0122": "it does not support this kind of object",
    "0124": "this computer is not authorised",
    "A702": "it could not deliver the images",
    "A7": "it is out of resources",
    "A801": "it has no address for this computer's AE title",
    "A9": "it did not accept the content",
    "B000": "it could not deliver every image",
    "C": "it could not process the request",
    "FE00": "it stopped early",
}

# Both libraries log the values of tags, names and ids among them, even in their errors.
for _library in ("pynetdicom", "pydicom"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)
    logging.getLogger(_library).propagate = False
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False


class Link:
    association: Association

    def __init__(self, node: Node, line: Line, progress: Progress) -> None:
        self.node, self.progress = node, progress
        self.own_address: str = line.handle.getsockname()[0]
        self.their_address: str = line.handle.getpeername()[0]
        # The information model of the query or retrieval under way, which a cancel must name.
        self.pending: str | None = None
        self._line = line
        self._established = False
        self._heard = time.monotonic()
        self._message_bytes = 0
        self._fault = ""
        self._stopping, self._over = threading.Event(), threading.Event()

    @property
    def is_open(self) -> bool:
        return self.association.is_established and not self._stopping.is_set()

    @property
    def signs_of_life(self) -> list[Any]:
        """Handlers for every association whose traffic shows that the node is still at work."""
        return [
            (evt.EVT_DATA_RECV, lambda event: self._hear(len(event.data))),
            (evt.EVT_DATA_SENT, lambda _: self._hear(0)),
            (evt.EVT_DIMSE_RECV, lambda _: self._hear(-self._message_bytes)),
        ]

    def stop(self, fault: str = "") -> None:
        """End the association soon. It may be called from any thread."""
        self._fault = self._fault or fault
        self._stopping.set()

    @contextmanager
    def working_alone(self) -> Iterator[None]:
        """The node is not expected to speak meanwhile."""
        self._heard = math.inf
        try:
            yield
        finally:
            self._heard = time.monotonic()

    def why_lost(self) -> str:
        """Why an answer did not come. After a cancel, it raises `Cancelled` instead."""
        self.progress.check()
        return self._fault or f"{self.node.name} broke off the connection."

    def refusal(self, status: Dataset) -> str:
        """A response other than success, in words."""
        if "Status" not in status:
            self.stop()
            return self.why_lost()
        # Its own comment is left out: it may name the patient, and errors end up in logs.
        code = f"{status.Status:04X}"
        meaning = next((words for start, words in _STATUSES.items() if code.startswith(start)), "it failed")
        return self._fault or f"{self.node.name} answered that {meaning} (status {code})."

    def require(self, sop_class: str, service: str) -> None:
        if not any(each.abstract_syntax == sop_class for each in self.association.accepted_contexts):
            raise InputError(f"{self.node.name} does not offer {service} to {self.node.own_ae_title}.")

    def open(self, contexts: Sequence[PresentationContext], roles: Iterable[Any]) -> None:
        node = self.node
        first_answer: dict[str, object] = {}
        caller = Caller(node.own_ae_title.strip(), self._line)
        # Only `_watch` knows of silence: during a C-MOVE the traffic is on another association.
        caller.dimse_timeout = caller.network_timeout = None
        caller.acse_timeout = node.timeout_s + 1
        threading.Thread(name="pacs-watch", target=self._watch, daemon=True).start()
        self.association = caller.associate(
            self.their_address,
            node.port,
            list(contexts),
            node.ae_title.strip(),
            MAX_PDU_BYTES,
            list(roles),
            evt_handlers=[
                *self.signs_of_life,
                (evt.EVT_PDU_RECV, lambda e: first_answer.setdefault("pdu", e.pdu)),
            ],
        )
        self._established = self.association.is_established
        keep_answers_for_the_asker(self.association)
        # A node that accepts none of the contexts is left to `require`, which names the service.
        if not self._established and not self.association.rejected_contexts:
            raise InputError(self._why_not_associated(first_answer.get("pdu")))

    def close(self) -> None:
        try:
            if self._established and self.is_open and not self.pending:
                self.association.release()
        finally:
            self._over.set()
            self._cut()
            if self._established:
                self.association.kill()

    def _why_not_associated(self, answer: object) -> str:
        node = self.node
        if isinstance(answer, A_ASSOCIATE_RJ):
            reason = _REJECTIONS.get(
                (answer.source or 0, answer.reason_diagnostic or 0),
                "check that it is {theirs} and knows this computer as {own}",
            )
            return f"{node.name} refused the association: {reason.format(own=node.own_ae_title, theirs=node.ae_title)}."
        self.progress.check()
        return self._fault or _hung_up(node)

    def _hear(self, size: int) -> None:
        self._heard = time.monotonic()
        self._message_bytes += size
        if self._message_bytes > MAX_MESSAGE_BYTES:
            self.stop(f"{self.node.name} sent an object of more than {MAX_MESSAGE_BYTES / 2**30:g} GiB.")

    def _watch(self) -> None:
        while not (self._stopping.is_set() or self.progress.cancelled):
            if self._over.wait(POLL_S):
                return
            if time.monotonic() - self._heard > self.node.timeout_s:
                self.stop(f"{self.node.name} timed out: it was silent for {self.node.timeout_s:g} s.")
        self._stopping.set()
        if model := self.pending:
            with suppress(RuntimeError):  # The association has just ended.
                self.association.send_c_cancel(1, query_model=model)
            self._over.wait(_GRACE_S)
        # Repeatedly, for a request that was only about to wait.
        while not self._over.wait(POLL_S):
            self._cut()

    def _cut(self) -> None:
        cut(self._line.handle)
        if self._established:
            # Wakes a request that waits for its answer, whatever state pynetdicom is in.
            self.association.dimse.msg_queue.put((None, None))


@contextmanager
def associated(
    node: Node, contexts: Sequence[PresentationContext], progress: Progress, roles: Iterable[Any] = ()
) -> Iterator[Link]:
    node.check()
    progress.begin(f"Connecting to {node.name}")
    with closing(dial(node, progress)) as line:
        try:
            link = Link(node, line, progress)
        except OSError:
            raise InputError(_hung_up(node)) from None
        with closing(link):
            link.open(contexts, roles)
            try:
                yield link
            except RuntimeError:
                # How pynetdicom refuses a request once the association has ended.
                if link.association.is_established:
                    raise
                raise InputError(link.why_lost()) from None


def _hung_up(node: Node) -> str:
    doubt = "trusts this computer's certificate" if node.tls else "speaks DICOM without TLS"
    return f"{node.name} broke off the connection. Check that port {node.port} {doubt}."


def plain_context(sop_class: str) -> PresentationContext:
    return build_context(sop_class, list(PLAIN_SYNTAXES))


def echo(node: Node, progress: Progress | None = None) -> float:
    """The seconds that connecting and a C-ECHO took."""
    start = time.perf_counter()
    with associated(node, [plain_context(Verification)], progress or Progress()) as link:
        link.require(Verification, "C-ECHO")
        status = link.association.send_c_echo()
        if status.get("Status") != SUCCESS:
            raise InputError(link.refusal(status))
        return time.perf_counter() - start
