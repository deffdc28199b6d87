"""The fields of one node."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QFormLayout, QFrame, QHBoxLayout, QLineEdit

from viewer.exchange.pacs.nodes import MAX_TIMEOUT_S, Node, Tls
from viewer.ui.widgets import SpinBox, ask_open, button, chooser, label, row

_PEM_FILES = "PEM files (*.pem *.crt *.cer *.key);;All files (*)"


class NodeForm(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.name = QLineEdit(placeholderText="Any name, such as Main archive")
        self.host, self.port = QLineEdit(placeholderText="Name or IP address"), SpinBox(1, 65535)
        self.ae_title, self.own_ae_title = QLineEdit(), QLineEdit()
        self.method = chooser(
            [
                ("C-GET: over the same connection", "C-GET"),
                ("C-MOVE: the PACS connects to this computer", "C-MOVE"),
            ]
        )
        self.own_port, self.timeout = SpinBox(1, 65535), SpinBox(1, MAX_TIMEOUT_S)
        self.timeout.setSuffix(" s")
        self.other_senders = QLineEdit(placeholderText="Only if it delivers from other addresses")
        self.tls = QCheckBox("Encrypt with TLS")
        self.authority = QLineEdit(placeholderText="The system's authorities")
        self.server_name = QLineEdit(placeholderText="The host")
        self.certificate = QLineEdit(placeholderText="None")
        self.key = QLineEdit(placeholderText="In the certificate's file")
        self._form = form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Name", self.name)
        form.addRow("Host", row((self.host, 1), label("Port"), self.port))
        form.addRow("Its AE title", self.ae_title)
        form.addRow("This computer's AE title", self.own_ae_title)
        form.addRow("Give up after a silence of", row(self.timeout, None))
        form.addRow("Retrieve by", self.method)
        self._move_row = row(self.own_port, label("Other senders"), (self.other_senders, 1))
        form.addRow("This computer's port", self._move_row)
        form.addRow("", self.tls)
        self._tls_rows = {
            "Trusted certificates": self._file_row(self.authority),
            "Name on its certificate": row(self.server_name),
            "This computer's certificate": self._file_row(self.certificate),
            "Private key": self._file_row(self.key),
        }
        for title, fields in self._tls_rows.items():
            form.addRow(title, fields)
        self.method.currentIndexChanged.connect(self._show_rows)
        self.tls.toggled.connect(self._show_rows)
        self._show_rows()

    def show_node(self, node: Node) -> None:
        tls = node.tls or Tls()
        for field, text in (
            (self.name, node.name),
            (self.host, node.host),
            (self.ae_title, node.ae_title),
            (self.own_ae_title, node.own_ae_title),
            (self.other_senders, ", ".join(node.other_senders)),
            (self.authority, tls.authority),
            (self.server_name, tls.server_name),
            (self.certificate, tls.certificate),
            (self.key, tls.key),
        ):
            field.setText(text)
        self.port.setValue(node.port)
        self.own_port.setValue(node.own_port)
        self.timeout.setValue(round(node.timeout_s))
        self.method.setCurrentIndex(self.method.findData(node.method))
        self.tls.setChecked(node.tls is not None)

    def node(self) -> Node:
        tls = Tls(
            authority=self.authority.text().strip(),
            certificate=self.certificate.text().strip(),
            key=self.key.text().strip(),
            server_name=self.server_name.text().strip(),
        )
        return Node(
            name=self.name.text().strip() or self.ae_title.text().strip(),
            host=self.host.text().strip(),
            port=self.port.value(),
            ae_title=self.ae_title.text().strip(),
            own_ae_title=self.own_ae_title.text().strip(),
            method=self.method.currentData(),
            own_port=self.own_port.value(),
            other_senders=tuple(self.other_senders.text().replace(",", " ").split()),
            timeout_s=self.timeout.value(),
            tls=tls if self.tls.isChecked() else None,
        )

    def _file_row(self, field: QLineEdit) -> QHBoxLayout:
        return row((field, 1), button("Choose…", partial(self._choose_file, field), "small"))

    def _choose_file(self, field: QLineEdit) -> None:
        if path := ask_open(self, "Choose a PEM file", _PEM_FILES):
            field.setText(str(path))

    def _show_rows(self) -> None:
        self._form.setRowVisible(self._move_row, self.method.currentData() == "C-MOVE")
        for fields in self._tls_rows.values():
            self._form.setRowVisible(fields, self.tls.isChecked())
