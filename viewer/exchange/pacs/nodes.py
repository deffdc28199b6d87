"""Saved PACS nodes, and the file that keeps them."""

import re
from typing import Annotated, Literal

import msgspec

from viewer import folders
from viewer.errors import InputError, blaming

MAX_TIMEOUT_S, MAX_CACHE_GIB = 3600, 10_000
_VERSION = 1
_AE_TITLE = re.compile(r"[ -\[\]-~]{1,16}")
_HOST = re.compile(r"[\w.:%-]{1,253}")


class Tls(msgspec.Struct, frozen=True, kw_only=True):
    """Paths of PEM files. Without `authority`, the system's authorities are trusted."""

    authority: str = ""
    certificate: str = ""
    # May be left out if the certificate's file holds it.
    key: str = ""
    # The name on the node's certificate, if it is not the host's.
    server_name: str = ""


class Node(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    host: str
    port: int
    ae_title: str
    own_ae_title: str = "GROUNDGLASS"
    method: Literal["C-GET", "C-MOVE"] = "C-GET"
    # For C-MOVE: where this computer listens, and the addresses besides the node's that may deliver.
    own_port: int = 11112
    other_senders: tuple[str, ...] = ()
    timeout_s: float = 30
    tls: Tls | None = None

    def check(self) -> None:
        if not self.name.strip():
            raise InputError("Give the node a name.")
        if problem := self._problem():
            raise InputError(f"{self.name}: {problem}.")

    def _problem(self) -> str:
        if not all(_HOST.fullmatch(host) for host in (self.host, *self.other_senders)):
            return "a host is a name or an IP address, with no space or slash"
        if not (0 < self.port < 2**16 and 0 < self.own_port < 2**16):
            return "a port is a number from 1 to 65535"
        if not all(_AE_TITLE.fullmatch(title.strip()) for title in (self.ae_title, self.own_ae_title)):
            return "an AE title has 1 to 16 ASCII characters and no backslash"
        if not 0 < self.timeout_s <= MAX_TIMEOUT_S:
            return f"the time-out must be above 0 and at most {MAX_TIMEOUT_S} s"
        if self.tls and not self.tls.certificate and (self.tls.key or self.method == "C-MOVE"):
            return (
                f"{'a private key' if self.tls.key else 'C-MOVE over TLS'} needs this computer's certificate"
            )
        return ""


class _Versioned(msgspec.Struct):
    version: int = _VERSION


class PacsSettings(_Versioned):
    nodes: list[Node] = []
    # The name of the node that was used last.
    chosen: str = ""
    cache_gib: Annotated[int, msgspec.Meta(ge=1, le=MAX_CACHE_GIB)] = 10

    @property
    def node(self) -> Node | None:
        return next((node for node in self.nodes if node.name == self.chosen), next(iter(self.nodes), None))

    def save(self) -> None:
        names = [node.name for node in self.nodes]
        for node in self.nodes:
            node.check()
            if names.count(node.name) > 1:
                raise InputError(f"Two nodes are named {node.name}.")
        with (
            blaming("The PACS nodes cannot be saved", OSError, UnicodeError),
            folders.replacing(folders.ensure_home() / "pacs.json") as partial,
        ):
            folders.ensure_private(partial)
            partial.write_bytes(msgspec.json.format(msgspec.json.encode(self)))


def load_settings() -> PacsSettings:
    """A file that cannot be read is refused rather than replaced: someone typed those nodes in."""
    path = folders.home() / "pacs.json"
    with blaming(f"The PACS nodes in {path} cannot be read", OSError, UnicodeError, msgspec.DecodeError):
        if not path.exists():
            return PacsSettings()
        content = path.read_bytes()
        if msgspec.json.decode(content, type=_Versioned).version > _VERSION:
            raise InputError(f"{path} was written by a newer Groundglass.")
        return msgspec.json.decode(content, type=PacsSettings)
