"""Fitted classifiers as ONNX graphs from `features` to `probabilities`."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from viewer.learning.bagged_trees import LEAF, BaggedTrees
from viewer.learning.classifiers import Neighbours, Svm
from viewer.opinion.model import INPUT_NAME, OUTPUT_NAME

_OPSET = 15
_ML_DOMAIN = "ai.onnx.ml"


def to_onnx(classifier: Any, width: int) -> bytes:
    if isinstance(classifier, BaggedTrees):
        network = _bagged_trees(classifier, width)
    elif isinstance(classifier, Svm):
        network = _svm(classifier, width)
    elif isinstance(classifier, Neighbours):
        network = _neighbours(classifier, width)
    elif type(classifier).__module__.startswith("xgboost"):
        from onnxmltools import convert_xgboost
        from onnxmltools.convert.common.data_types import FloatTensorType

        network = convert_xgboost(
            classifier, "classifier", [(INPUT_NAME, FloatTensorType([None, width]))], "", _OPSET
        )
    else:
        from skl2onnx import convert_sklearn
        from skl2onnx.common.data_types import FloatTensorType

        network = convert_sklearn(
            classifier,
            "classifier",
            [(INPUT_NAME, FloatTensorType([None, width]))],
            target_opset={"": _OPSET, "ai.onnx.ml": 2},
            options={id(classifier): {"zipmap": False}},
        )
    # Converters list these in the order of a set, which would make equal models differ.
    opsets = sorted({(entry.domain, entry.version) for entry in network.opset_import})
    del network.opset_import[:]
    network.opset_import.extend(helper.make_opsetid(*entry) for entry in opsets)
    return bytes(network.SerializeToString())


class _Graph:
    """For classifiers without a converter. skl2onnx's neighbour search takes 7 ms: too long for a drag."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def doubles(self) -> str:
        return self.apply("Cast", INPUT_NAME, to=TensorProto.DOUBLE)

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Adds a node, and returns the name of its last output. Operands are names or arrays."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                self._constants.append(
                    numpy_helper.from_array(np.asarray(operand), f"c{len(self._constants)}")
                )
            names.append(operand if isinstance(operand, str) else self._constants[-1].name)
        outputs = [f"n{len(self._nodes)}_{k}" for k in range(2 if operator == "TopK" else 1)]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs[-1]

    def squared_distances(self, rows: str, points: Any) -> str:
        own = self.apply("ReduceSumSquare", rows, axes=[1])
        cross = self.apply("Gemm", rows, -2 * points.T, (points**2).sum(axis=1))
        return self.apply("Add", cross, own)

    def finish(self, probabilities: str, width: int) -> onnx.ModelProto:
        self._nodes.append(helper.make_node("Cast", [probabilities], [OUTPUT_NAME], to=TensorProto.FLOAT))
        graph = helper.make_graph(
            self._nodes,
            "classifier",
            [helper.make_tensor_value_info(INPUT_NAME, TensorProto.FLOAT, [None, width])],
            [helper.make_tensor_value_info(OUTPUT_NAME, TensorProto.FLOAT, [None, None])],
            self._constants,
        )
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_ML_DOMAIN, 2)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def _bagged_trees(ensemble: BaggedTrees, width: int) -> onnx.ModelProto:
    feature, threshold, left, shares = map(np.concatenate, zip(*ensemble.trees, strict=True))
    sizes = [len(tree.feature) for tree in ensemble.trees]
    tree_ids, node_ids = np.repeat(np.arange(len(sizes)), sizes), np.concatenate(list(map(np.arange, sizes)))
    is_leaf = feature == LEAF
    voters, votes = np.nonzero(shares * is_leaf[:, None])
    columns = {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": node_ids,
        "nodes_featureids": feature.clip(0),
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_values": threshold,
        "nodes_truenodeids": left,
        "nodes_falsenodeids": left + ~is_leaf,
        "target_treeids": tree_ids[voters],
        "target_nodeids": node_ids[voters],
        "target_ids": votes,
        "target_weights": shares[voters, votes],
    }
    graph = _Graph()
    attributes = {name: column.tolist() for name, column in columns.items()}
    attributes |= {"domain": _ML_DOMAIN, "n_targets": shares.shape[1], "aggregate_function": "AVERAGE"}
    return graph.finish(graph.apply("TreeEnsembleRegressor", INPUT_NAME, **attributes), width)


def _svm(svm: Svm, width: int) -> onnx.ModelProto:
    graph = _Graph()
    rows = graph.apply("Sub", graph.doubles(), 0.5)
    margins = []
    for machine in svm.machines:
        if svm.kernel == "rbf":
            distances = graph.squared_distances(rows, machine.support_vectors_)
            kernel = graph.apply("Exp", graph.apply("Mul", distances, -svm.gamma))
        else:
            products = graph.apply(
                "Gemm", rows, svm.gamma * machine.support_vectors_.T, [float(machine.coef0)]
            )
            kernel = graph.apply("Pow", products, float(svm.degree))
        margins.append(graph.apply("Gemm", kernel, machine.dual_coef_.T, machine.intercept_))
    if len(margins) == 1:
        margins.append(graph.apply("Neg", margins[0]))
    return graph.finish(graph.apply("Softmax", graph.apply("Concat", *margins, axis=1), axis=1), width)


def _neighbours(knn: Neighbours, width: int) -> onnx.ModelProto:
    graph = _Graph()
    distances = graph.squared_distances(graph.doubles(), knn.inputs)
    nearest = graph.apply("TopK", distances, np.array([knn.count], np.int64), largest=0)
    ballots = graph.apply("Gather", np.diag(knn.class_weights)[knn.labels], nearest)
    second_axis = np.array([1], np.int64)
    votes = graph.apply("ReduceSum", ballots, second_axis, keepdims=0)
    return graph.finish(graph.apply("Div", votes, graph.apply("ReduceSum", votes, second_axis)), width)
