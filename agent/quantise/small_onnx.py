"""An ONNX file whose hidden layers' weights are stored in 8 bits."""

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..policy import METADATA_KEY, Policy
from .chip import for_chip
from .integers import IntegerNetwork


def small_onnx(policy: Policy) -> Policy:
    """The file has the same inputs and outputs, and its metadata gains `precision`.

    onnxruntime folds Cast and Mul into float weights as it loads, so the file is smaller and runs just as fast.
    The last layer is left alone, since its outputs must stay Q-values.
    """
    quantised = for_chip(policy).network
    assert isinstance(quantised, IntegerNetwork)
    model = onnx.load_from_string(policy.model)
    graph = model.graph
    stored, unpacking = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}, []
    worth = 1 / quantised.inputs.full.astype(np.float64)
    for name, layer in zip(list(stored)[::2], quantised.layers[:-1], strict=False):
        del stored[name]
        stored[f"{name}_int8"] = layer.weights.astype(np.int8)
        stored[f"{name}_rows"] = (1 / worth[:, None]).astype(np.float32)
        stored[f"{name}_columns"] = layer.unit.astype(np.float32)
        unpacking += [
            helper.make_node("Cast", [f"{name}_int8"], [f"{name}_whole"], to=TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}_whole", f"{name}_rows"], [f"{name}_scaled"]),
            helper.make_node("Mul", [f"{name}_scaled", f"{name}_columns"], [name]),
        ]
        worth = layer.level_worth
    tensors = [numpy_helper.from_array(array, name) for name, array in stored.items()]
    graph.CopyFrom(helper.make_graph([*unpacking, *graph.node], graph.name, graph.input, graph.output, tensors))
    helper.set_model_props(model, {METADATA_KEY: msgspec.json.encode(policy.metadata | {"precision": "int8"}).decode()})
    return Policy(model.SerializeToString(), policy.path)
