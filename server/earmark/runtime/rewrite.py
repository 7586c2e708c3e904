"""Changes made to an exported graph as it is loaded."""

import onnx
from onnx import TensorProto, helper


def with_state_table(graph: bytes, half: bool) -> bytes:
    """The graph reads each stream's state from a row of `table`, and writes it back.

    With `table` and `next_table` bound to one buffer, ScatterND copies only the rows it changes.
    """
    model = onnx.load_from_string(graph)
    body = model.graph
    table_shape = ["rows", body.input.pop().type.tensor_type.shape.dim[1].dim_value]
    body.output.pop()
    declare = helper.make_tensor_value_info
    body.input.extend(
        [
            declare("sources", TensorProto.INT64, ["streams"]),
            declare("targets", TensorProto.INT64, ["streams", 1]),
            declare("table", TensorProto.FLOAT, table_shape),
        ]
    )
    body.output.append(declare("next_table", TensorProto.FLOAT, table_shape))
    # The spectrum's range, the first layer and the running means need all 32 bits.
    halved = [node.name for node in body.node if node.op_type == "Conv" and half][1:]
    nodes = [
        helper.make_node("Gather", ["table", "sources"], ["state"]),
        *(new for node in body.node for new in (_in_half(node) if node.name in halved else [node])),
        helper.make_node("ScatterND", ["table", "targets", "next_state"], ["next_table"]),
    ]
    body.CopyFrom(helper.make_graph(nodes, body.name, body.input, body.output, body.initializer))
    return model.SerializeToString()


def _in_half(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    output = node.output[0]
    inputs = [f"{output}/half{n}" for n in range(len(node.input))]
    half = helper.make_node("Conv", inputs, [f"{output}/half"])
    half.attribute.extend(node.attribute)
    casts = (
        helper.make_node("Cast", [name], [cast], to=TensorProto.FLOAT16)
        for name, cast in zip(node.input, inputs, strict=True)
    )
    return [*casts, half, helper.make_node("Cast", half.output, [output], to=TensorProto.FLOAT)]
