"""Storing objects on a node with C-STORE."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydicom import Dataset, FileMetaDataset, uid
from pynetdicom import build_context
from pynetdicom.status import STATUS_WARNING, code_to_category

from viewer.errors import InputError
from viewer.exchange.pacs.link import PLAIN_SYNTAXES, SUCCESS, Link, associated, plain_context
from viewer.exchange.pacs.nodes import Node
from viewer.exchange.pacs.records import is_uid, text_of
from viewer.progress import Progress

_MAX_CONTEXTS = 128
# Stored all the same, as with any other warning (PS3.4 §B.2.3, PS3.7 Annex C).
_WARNINGS = {
    0xB000: "changed some of its attributes",
    0xB006: "dropped some of its attributes",
    0xB007: "found that it does not match its class",
}


@dataclass
class Delivery:
    stored: int = 0
    # A sentence for each object that the node did not confirm, and for each that it stored with a warning.
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def send_datasets(node: Node, datasets: Sequence[Dataset], progress: Progress | None = None) -> Delivery:
    """Raises `InputError` if sending cannot begin. After a cancel, `progress.done` objects had been sent."""
    progress = progress or Progress()
    ready = [_with_syntax(dataset) for dataset in datasets]
    kinds = dict.fromkeys((each.SOPClassUID, each.file_meta.TransferSyntaxUID) for each in ready)
    if not ready:
        raise InputError("There is nothing to send.")
    if len(kinds) > _MAX_CONTEXTS:
        raise InputError(f"At most {_MAX_CONTEXTS} kinds of object can be sent at once.")
    contexts = [
        plain_context(kind) if syntax in PLAIN_SYNTAXES else build_context(kind, syntax)
        for kind, syntax in kinds
    ]
    delivery = Delivery()
    with associated(node, contexts, progress) as link:
        progress.begin(f"Sending to {node.name}", len(ready))
        for dataset in ready:
            _store(link, dataset, delivery)
            progress.advance()
    return delivery


def kind_of(dataset: Dataset) -> str:
    return uid.UID(text_of(dataset, "SOPClassUID")).name.removesuffix(" Storage")


def _with_syntax(dataset: Dataset) -> Dataset:
    if not (is_uid(text_of(dataset, "SOPClassUID")) and is_uid(text_of(dataset, "SOPInstanceUID"))):
        raise InputError("An object without a SOP class and instance UID cannot be sent.")
    if "TransferSyntaxUID" in getattr(dataset, "file_meta", ()):
        return dataset
    copy = Dataset(dataset)
    copy.file_meta = FileMetaDataset()
    copy.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return copy


def _store(link: Link, dataset: Dataset, delivery: Delivery) -> None:
    name, kind = link.node.name, kind_of(dataset)
    if not any(each.abstract_syntax == dataset.SOPClassUID for each in link.association.accepted_contexts):
        delivery.failures.append(f"{kind}: {name} does not take this kind of object.")
        return
    try:
        status = link.association.send_c_store(dataset) if link.is_open else Dataset()
    except RuntimeError:  # The association has just ended.
        status = Dataset()
    except ValueError:
        delivery.failures.append(f"{kind}: it cannot be encoded in a transfer syntax that {name} takes.")
        return
    code = status.get("Status")
    if code is not None and code_to_category(code) == STATUS_WARNING:
        warning = _WARNINGS.get(code, f"warned (status {code:04X})")
        delivery.warnings.append(f"{kind}: {name} stored it, but {warning}.")
    elif code != SUCCESS:
        delivery.failures.append(f"{kind}: {link.refusal(status)}")
        return
    delivery.stored += 1
