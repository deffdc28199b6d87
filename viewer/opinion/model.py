"""The model file: a zip of an ONNX classifier and its card. Both are data; neither can run code."""

import zipfile
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from viewer.arrays import Values
from viewer.errors import InputError, blaming, cause_of
from viewer.folders import replacing
from viewer.opinion.card import FORMAT_VERSION, Card
from viewer.opinion.functions import COMPUTED
from viewer.runtime import onnx_session

SUFFIX = ".ggmodel"
INPUT_NAME, OUTPUT_NAME = "features", "probabilities"
MAX_MEMBER_BYTES = 2**30
_CARD, _NETWORK = "card.json", "classifier.onnx"


class _Versioned(msgspec.Struct):
    format_version: int


def scale(features: Values, minimum: Values, maximum: Values) -> NDArray[np.float32]:
    """To [0, 1] by the training range, in the single precision that classifiers are fed."""
    return ((features - minimum) / np.where(maximum > minimum, maximum - minimum, 1)).astype(np.float32)


class Model:
    def __init__(self, card: Card, network: bytes) -> None:
        self.card = card
        self.network = network
        self.feature_names = [feature.name for feature in card.features]
        if (computed := COMPUTED.get(card.inputs.function)) and self.feature_names != list(computed.names):
            raise ValueError(
                f"its features are not the {len(computed.names)} {card.inputs.function} features"
            )
        self._selected = [self.feature_names.index(name) for name in card.selected]
        self._minimum = np.array([feature.minimum for feature in card.features])[self._selected]
        self._maximum = np.array([feature.maximum for feature in card.features])[self._selected]
        self._session = onnx_session(network)

    @property
    def name(self) -> str:
        return self.card.wording.name

    def scores(self, features: Values) -> Values:
        """The classifier's own, uncalibrated (rows, classes) probabilities."""
        (scores,) = self._session.run([OUTPUT_NAME], {INPUT_NAME: self._scaled(features)})
        return np.asarray(scores, np.float64).clip(0, 1)

    def distance_outside_training(self, features: Values) -> Values:
        """Per row, how far outside their training ranges a quarter of its inputs lie, in ranges."""
        outside = np.sort(np.abs(self._scaled(features) - 0.5) - 0.5, axis=1)
        return np.asarray(outside[:, outside.shape[1] * 3 // 4].clip(0), np.float64)

    def save(self, path: Path) -> None:
        members = {_CARD: msgspec.json.encode(self.card), _NETWORK: self.network}
        with (
            blaming(f"Cannot write {path}", OSError),
            replacing(path) as partial,
            zipfile.ZipFile(partial, "w") as archive,
        ):
            for name, content in members.items():
                # ZipInfo's fixed date keeps equal models equal, byte for byte.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    def _scaled(self, features: Values) -> NDArray[np.float32]:
        return np.ascontiguousarray(scale(features[:, self._selected], self._minimum, self._maximum))


def read_card(path: Path) -> Card:
    text = _member(path, _CARD)
    with blaming(f"The model file {path} is damaged", msgspec.DecodeError):
        version = msgspec.json.decode(text, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise InputError(f"The model file {path} is from a newer Groundglass. Update to use it.")
        return msgspec.json.decode(text, type=Card)


def load_model(path: Path) -> Model:
    card, network = read_card(path), _member(path, _NETWORK)
    # onnxruntime's errors have no common base but Exception.
    with blaming(f"The model file {path} is damaged", Exception):
        model = Model(card, network)
        middle = np.array([[(feature.minimum + feature.maximum) / 2 for feature in card.features]])
        if model.scores(middle).shape != (1, len(card.classes)):
            raise ValueError("its classifier does not match its classes")
    return model


def _member(path: Path, name: str) -> bytes:
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(name).file_size > MAX_MEMBER_BYTES:
                raise ValueError("it expands past the limit of 1 GiB")
            return archive.read(name)
    except Exception as error:  # zipfile and zlib fail in many ways.
        raise InputError(f"The model file {path} is damaged or not a model: {cause_of(error)}") from error
