"""From the torch definition of an encoder model to the graphs that run without torch."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import onnx
import torch
from onnx.helper import make_node, make_opsetid
from torch import Tensor, nn

from extsum.common.errors import UserError
from extsum.networks.attention import Whole
from extsum.networks.batches import EncoderBatch, HeadInputs
from extsum.networks.encoder import BertEncoder, BertShape
from extsum.networks.engine import TorchEngine
from extsum.networks.hardware import choose
from extsum.networks.network import EncoderModel
from extsum.scoring.features import FEATURES
from extsum.scoring.graph import LEVELS, SCALES, Graph, GraphEngine, Graphs
from extsum.scoring.passage import Tokens
from extsum.scoring.windows import Windowed, lay_out

_OPSET = 20
_OURS, _RUNTIME = "extsum", "com.microsoft"  # domains of operators


class NotExportable(UserError):
    pass


class _Traced(nn.Module):
    """A function of tensors, with the model's weights under the names they are saved by."""

    def __init__(self, model: EncoderModel, function: Callable[..., Any]) -> None:
        super().__init__()
        self.encoder, self.head, self.forward = model.encoder, model.head, function


def _linear(graph: Any, x: Any, weight: Any, bias: Any) -> Any:
    """Kept whole, so that `_lower` can find it in any architecture."""
    if weight.node().kind() == "onnx::Cast":  # from fp32 to fp32
        weight = weight.node().input()
    given = [x, weight] if bias.node().mustBeNone() else [x, weight, bias]
    sizes = [*x.type().varyingSizes()[:-1], weight.type().varyingSizes()[0]]
    return graph.op(f"{_OURS}::Linear", *given).setType(x.type().with_sizes(sizes))


def _attention(bert: BertShape, graph: Any, query: Any, key: Any, value: Any, *_: Any) -> Any:
    """Unmasked, as the runtime's one fused kernel. Each tensor is (1, heads, rows, size)."""
    heads, size = bert.heads, bert.width // bert.heads

    def reshaped(x: Any, *shape: int) -> Any:
        return graph.op("Reshape", x, graph.op("Constant", value_t=torch.tensor([1, -1, *shape])))

    def turned(x: Any) -> Any:
        return graph.op("Transpose", x, perm_i=[0, 2, 1, 3])

    flat = [reshaped(turned(x), heads * size) for x in (query, key, value)]
    fused = graph.op(f"{_RUNTIME}::MultiHeadAttention", *flat, num_heads_i=heads)
    return turned(
        reshaped(fused.setType(query.type().with_sizes([1, None, bert.width])), heads, size)
    )


@contextmanager
def _exported_as(operator: str, symbolic: Callable[..., Any]) -> Iterator[None]:
    torch.onnx.register_custom_op_symbolic(f"aten::{operator}", symbolic, _OPSET)
    try:
        yield
    finally:
        torch.onnx.unregister_custom_op_symbolic(f"aten::{operator}", _OPSET)


def _trace(model: EncoderModel, function: Callable[..., Any], **inputs: Tensor) -> bytes:
    """The first axis of each input may have any length."""
    with io.BytesIO() as file, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Traced(model, function).eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,  # that exporter takes seconds even for a tiny model
            opset_version=_OPSET,
            input_names=list(inputs),
            dynamic_axes={name: {0: f"{name}_length"} for name in inputs},
            export_params=False,
            keep_initializers_as_inputs=True,
            do_constant_folding=False,
        )
        return file.getvalue()


def _products(node: onnx.NodeProto, int8: bool) -> list[onnx.NodeProto]:
    """A linear layer in ONNX Runtime's operators."""
    (x, weight, *bias), (y,) = node.input, node.output
    if int8:
        given = [x, weight + LEVELS, weight + SCALES, "", *bias]
        return [make_node("DynamicQuantizeMatMul", given, [y], domain=_RUNTIME)]
    return [
        make_node("Transpose", [weight], [f"{y}:weight"]),  # done once, as the graph loads
        make_node("MatMul", [x, f"{y}:weight"], [f"{y}:product"]),
        make_node("Add" if bias else "Identity", [f"{y}:product", *bias], [y]),
    ]


def _lower(traced: bytes, model: EncoderModel, int8: bool = False) -> Graph:
    """Write out the linear layers, and turn the weights from inputs into named constants."""
    proto, weights = onnx.load_from_string(traced), model.weights()
    graph = proto.graph
    rounded = {name for name in weights if name.startswith("encoder.")}
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        is_linear = node.domain == _OURS
        nodes += _products(node, int8 and node.input[1] in rounded) if is_linear else [node]
    constants = []
    for name in sorted({name for node in nodes for name in node.input}):
        matrix = name.removesuffix(LEVELS).removesuffix(SCALES)
        if matrix in weights:
            shape, kind = weights[matrix].shape, onnx.TensorProto.FLOAT
            if name.endswith(LEVELS):
                shape, kind = shape[::-1], onnx.TensorProto.INT8
            tensor = onnx.TensorProto(name=name, data_type=kind)
            tensor.dims.extend(shape[:1] if name.endswith(SCALES) else shape)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="given")
            constants.append(tensor)
    inputs = [given for given in graph.input if given.name not in weights]
    lowered = onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "extsum", inputs, graph.output, constants),
        opset_imports=[make_opsetid("", _OPSET), make_opsetid(_RUNTIME, 1)],
        ir_version=proto.ir_version,
    )
    return Graph(lowered.SerializeToString(deterministic=True), [c.name for c in constants])


def _made_up(model: EncoderModel, lengths: list[int]) -> Windowed:
    """A document whose sentences have these lengths."""
    size = model.tokenizer.size
    ids = np.random.default_rng(0).integers(size // 4, size // 2, sum(lengths), np.int32)
    tokens = Tokens(ids, np.array(lengths), np.array(lengths))
    return lay_out(tokens, model.params, model.tokenizer)


def _graphs(model: EncoderModel) -> Graphs:
    def encode(ids: Tensor, segments: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
        positions = torch.arange(ids.shape[0])
        batch = EncoderBatch(ids, positions, segments, Whole(), rows, Whole(), owners=rows)
        hidden = model.encoder(batch, torch.float32, False)
        return (hidden, model.head.ngrams(hidden)) if model.head.ngrams else (hidden,)

    def judge(vectors: Tensor, positions: Tensor, features: Tensor) -> Tensor:
        return model.head(vectors, HeadInputs(Whole(), positions, features))

    # A whole window, or transformers would leave out the masks that a short one does not need.
    ids = torch.full([model.params.window], model.tokenizer.size // 4)
    rows = torch.arange(2 if model.params.pooling == "cls" else len(ids) - 1)
    fusing: AbstractContextManager[None] = nullcontext()
    if isinstance(model.encoder, BertEncoder):  # another's attention may have a mask or a bias
        shape = model.encoder.shape
        fusing = _exported_as("scaled_dot_product_attention", lambda *a, **_: _attention(shape, *a))
    with _exported_as("linear", _linear):
        with fusing:
            encoder = _trace(model, encode, ids=ids, segments=torch.zeros_like(ids), rows=rows)
        head = _trace(
            model,
            judge,
            vectors=torch.zeros(3, model.encoder.width),
            positions=torch.arange(3),
            features=torch.zeros(3, FEATURES),
        )
    return Graphs(_lower(encoder, model), _lower(encoder, model, int8=True), _lower(head, model))


def arrays_of(model: EncoderModel) -> dict[str, np.ndarray]:
    return {name: weight.cpu().numpy() for name, weight in model.weights().items()}


@torch.no_grad()
def export(model: EncoderModel) -> Graphs:
    """Moves the model to the CPU."""
    reference = TorchEngine(model, choose("cpu", "fp32"))
    # A trace can fix a length in place, so the graphs are tried on other lengths than its own.
    documents = [_made_up(model, [2]), _made_up(model, [5, 3, model.params.window // 2, 9, 4])]
    try:
        graphs = _graphs(model)
        found = GraphEngine(graphs, arrays_of(model), "fp32", threads=1).start(documents)()
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # the exporter and the runtime have no common kind
        raise NotExportable(f"the encoder cannot be exported ({error!s:.200})") from None
    for ours, theirs in zip(found, reference.start(documents)(), strict=True):
        if ours is not None and theirs is not None and not np.allclose(ours, theirs, 1e-3, 1e-3):
            raise NotExportable("the encoder gives other scores when it is exported")
    return graphs
