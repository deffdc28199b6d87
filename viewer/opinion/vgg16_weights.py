"""Getting VGG16's ImageNet weights, only ever on request, and keeping its convolutions as ONNX."""

import io
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from viewer import folders
from viewer.errors import InputError, blaming, cause_of
from viewer.progress import Cancelled, Progress

REPOSITORY, FILE, DOWNLOAD_MB = "timm/vgg16.tv_in1k", "model.safetensors", 553
NO_WEIGHTS = "VGG16's weights are not installed: use File → VGG16 weights, or run `groundglass weights`"
# The convolutions of each block, by their numbers in the file. Pooling ends each block.
BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
_MB = 10**6


def network_file() -> Path:
    return folders.home() / "vgg16.onnx"


def install_weights(folder: Path | None = None, progress: Progress | None = None) -> None:
    """From a folder that holds `FILE`, or else from the Hugging Face hub."""
    progress = progress or Progress()
    if not (find_spec("safetensors") and find_spec("huggingface_hub")):
        raise InputError('VGG16 is an optional extra. In Groundglass\'s folder, run: pip install ".[vgg16]"')
    if folder and not (folder / FILE).is_file():
        raise InputError(f"{folder} has no {FILE}. It comes from the Hugging Face model {REPOSITORY}.")
    with (
        blaming(f"Cannot write {network_file()}", OSError),
        tempfile.TemporaryDirectory(dir=folders.ensure_home(), ignore_cleanup_errors=True) as scratch,
    ):
        weights = folder / FILE if folder else _download(Path(scratch), progress)
        progress.begin("Preparing VGG16")
        # Neither safetensors nor onnx has a base class for its errors.
        with blaming(f"{weights} does not hold VGG16's weights", Exception):
            network = _convolutions(weights)
        with folders.replacing(network_file()) as partial:
            partial.write_bytes(network)


def _download(folder: Path, progress: Progress) -> Path:
    from huggingface_hub import constants, hf_hub_download
    from tqdm import tqdm

    # The hub's own transfer library would not pass a cancel on.
    constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_TELEMETRY = True

    class Reporting(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, name: str = "", **settings: Any) -> None:
            super().__init__(*arguments, **settings | {"file": io.StringIO(), "disable": False})

        def update(self, n: int = 1) -> None:
            self.n += n
            progress.advance(self.n // _MB - progress.done)

    progress.begin("Downloading VGG16, in MB", DOWNLOAD_MB)
    try:
        return Path(hf_hub_download(REPOSITORY, FILE, local_dir=folder, token=False, tqdm_class=Reporting))
    except Cancelled:
        raise
    except Exception as error:  # The hub's and its HTTP library's.
        raise InputError(
            f"Cannot download VGG16: {cause_of(error)} Without a connection, give a folder that holds {FILE}."
        ) from error


def _convolutions(weights: Path) -> bytes:
    from onnx import TensorProto, checker, helper, numpy_helper
    from safetensors import safe_open

    steps: list[tuple[str, list[str], dict[str, Any]]] = []
    for block in BLOCKS:
        for layer in block:
            steps.append(("Conv", [f"features.{layer}.weight", f"features.{layer}.bias"], {"pads": [1] * 4}))
            steps.append(("Relu", [], {}))
        steps.append(("MaxPool", [], {"kernel_shape": [2, 2], "strides": [2, 2]}))
    steps.append(("GlobalAveragePool", [], {}))
    names = ["picture", *map(str, range(len(steps)))]
    with safe_open(weights, "np") as tensors:
        constants = [
            numpy_helper.from_array(tensors.get_tensor(name).astype("f4"), name)
            for step in steps
            for name in step[1]
        ]
    graph = helper.make_graph(
        [
            helper.make_node(operator, [names[k], *operands], [names[k + 1]], **attributes)
            for k, (operator, operands, attributes) in enumerate(steps)
        ],
        "vgg16",
        [helper.make_tensor_value_info(names[0], TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info(names[-1], TensorProto.FLOAT, [1, 512, 1, 1])],
        constants,
    )
    network = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)], ir_version=8)
    checker.check_model(network, full_check=True)
    return bytes(network.SerializeToString())
