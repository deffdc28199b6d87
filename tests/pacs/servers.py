"""A real Orthanc, and a scripted PACS for what Orthanc will not do. Both are reached over loopback."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from msgspec.structs import replace
from pydicom import Dataset, uid
from pynetdicom import AE, evt, sop_class
from pynetdicom.transport import ThreadedAssociationServer

from tests.samples import ct_dataset
from viewer.errors import InputError
from viewer.exchange.pacs.link import echo
from viewer.exchange.pacs.nodes import Node
from viewer.exchange.pacs.records import SeriesRecord, StudyRecord
from viewer.exchange.pacs.send import send_datasets

HOST = "127.0.0.1"
PENDING = 0xFF00
STUDY = StudyRecord(uid="1.9.1", patient_id="P-4711", patient_name="Doe^Jane")
SERIES = SeriesRecord(study=STUDY, uid="1.9.1.2", number="2", description="Lung", images=6)


def slices(study="1.9.1", series=2, count=6, **changes):
    common = {
        "PatientID": "P-4711",
        "PatientName": "Doe^Jane",
        "PatientBirthDate": "19600203",
        "StudyInstanceUID": study,
        "StudyDate": "20240601",
        "StudyDescription": "CT chest",
        "SeriesInstanceUID": f"{study}.{series}",
        "SeriesNumber": series,
        "SeriesDescription": "Lung",
    }
    return [
        ct_dataset(z=k, number=k + 1, **common | {"SOPInstanceUID": f"{study}.{series}.{k + 1}"} | changes)
        for k in range(count)
    ]


def report(instance="1.9.1.90.1", study="1.9.1"):
    dataset = Dataset()
    dataset.update(
        {"SOPClassUID": uid.Comprehensive3DSRStorage, "SOPInstanceUID": instance, "Modality": "SR"}
        | {"PatientID": "P-4711", "PatientName": "Doe^Jane", "SeriesDescription": "Findings"}
        | {"StudyInstanceUID": study, "SeriesInstanceUID": f"{study}.90", "SeriesNumber": 90}
    )
    return dataset


def archive():
    """One patient with four visits, and others who could be taken for her."""
    return [
        *slices(AccessionNumber="A100"),
        *slices(series=1, count=1, SeriesDescription="Topogram", AccessionNumber="A100"),
        *slices("1.9.2", 2, 7, StudyDate="20230105", SeriesDescription="Soft tissue"),
        *slices("1.9.2", 3, 5, StudyDate="20230105"),
        *slices("1.9.3", count=1, StudyDate="20230901", StudyDescription="CT head", SeriesDescription="Brain"),
        *slices("1.9.4", count=1, StudyDate="20250101"),
        *slices("1.9.5", count=1, StudyDate="20220101", PatientID="P-47110"),
        *slices("1.9.6", count=1, StudyDate="20220102", PatientID="P-47*", PatientName="<b>Roe</b>^Ann"),
        *slices(
            "1.9.7", count=1, StudyDate="20220103", PatientID="Ü\u00a71",
            SpecificCharacterSet="ISO_IR 192", PatientName="Müller^Jörg",
        ),
    ]  # fmt: skip


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def orthanc(folder, datasets, tls=None, nagle=False, **settings):
    """Yields its node. It has no web server, and serves only this computer."""
    program = shutil.which("Orthanc", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Orthanc: apt-get install orthanc")
    node = Node(
        name="Archive", host=HOST, port=free_port(), ae_title="ORTHANC", own_port=free_port(), tls=tls
    )
    viewer = {"AET": node.own_ae_title, "Host": HOST, "Port": node.own_port, "UseDicomTls": bool(tls)}
    configuration = {
        **dict.fromkeys(("StorageDirectory", "IndexDirectory"), str(folder / "store")),
        **dict.fromkeys(("HttpServerEnabled", "DicomAlwaysAllowEcho", "DicomAlwaysAllowStore"), False),
        **dict.fromkeys(("SyncStorageArea", "SaveJobs"), False),
        **dict.fromkeys(("DicomCheckCalledAet", "DicomCheckModalityHost"), True),
        "DicomAet": node.ae_title,
        "DicomPort": node.port,
        "DicomModalities": {"viewer": viewer},
        "DefaultEncoding": "Utf8",
    }
    (folder / "orthanc.json").write_text(json.dumps(configuration | settings))
    with (folder / "orthanc.log").open("w") as log:
        # DCMTK otherwise waits 40 ms before each small message.
        environment = os.environ | ({} if nagle else {"TCP_NODELAY": "1"})
        process = subprocess.Popen([program, folder / "orthanc.json"], stderr=log, env=environment)
    try:
        deadline = time.monotonic() + 60
        while True:
            try:
                echo(node)
                break
            except InputError:
                if process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail((folder / "orthanc.log").read_text()[-2000:])
                time.sleep(0.05)
        assert send_datasets(node, datasets).stored == len(datasets)
        yield node
    finally:
        process.kill()
        process.wait()


class ScriptedPacs:
    """Each keyword is pynetdicom's handler for that service. A script that must hang waits for `over`."""

    def __init__(self, **handlers):
        self.over, self.connections = threading.Event(), 0
        self.ae = AE("MOCK")
        self.ae.require_called_aet = True
        self.ae.add_requested_context(uid.CTImageStorage, uid.ExplicitVRLittleEndian)
        classes = {
            "echo": sop_class.Verification,
            "find": sop_class.StudyRootQueryRetrieveInformationModelFind,
            "get": sop_class.StudyRootQueryRetrieveInformationModelGet,
            "move": sop_class.StudyRootQueryRetrieveInformationModelMove,
            "store": uid.Comprehensive3DSRStorage,
        }
        for service in handlers:
            self.ae.add_supported_context(classes[service])
        self.ae.add_supported_context(
            uid.CTImageStorage, uid.ExplicitVRLittleEndian, scu_role=True, scp_role=True
        )
        bound = [(getattr(evt, f"EVT_C_{service.upper()}"), handler) for service, handler in handlers.items()]
        self._server = self.ae.make_server(
            (HOST, 0),
            evt_handlers=[*bound, (evt.EVT_CONN_OPEN, self._opened)],
            server_class=ThreadedAssociationServer,
        )
        self._server.timeout = 0.01
        self._server.socket.settimeout(0.01)
        port = self._server.server_address[1]
        self.node = Node(
            name="Mock", host=HOST, port=port, ae_title="MOCK", own_port=free_port(), timeout_s=20
        )
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def but(self, **changes):
        return replace(self.node, **changes)

    def close(self):
        self.over.set()
        self._thread.join()
        self._server.server_close()

    def _opened(self, event):
        self.connections += 1
        event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _serve(self):
        while not self.over.is_set():
            self._server.handle_request()


@pytest.fixture
def scripted():
    started = []

    def start(**handlers):
        started.append(ScriptedPacs(**handlers))
        return started[-1]

    yield start
    for pacs in started:
        pacs.close()


def answers(*datasets, then=None):
    """A C-FIND script."""

    def find(event):
        yield from ((PENDING, dataset) for dataset in datasets)
        if then:
            yield then(event) if callable(then) else then, None

    return find


def delivers(datasets, announced=None, then=None):
    """A C-GET script."""

    def get(event):
        yield announced or len(datasets)
        yield from ((PENDING, dataset) for dataset in datasets)
        if then:
            yield then(event) if callable(then) else then, None

    return get


def header(dataset, **changes):
    """What a C-FIND answers about an image's study and series."""
    answer = Dataset({tag: element for tag, element in dataset.items() if tag.group < 0x28})
    answer.update(changes)
    return answer
