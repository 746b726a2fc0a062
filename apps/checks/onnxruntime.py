"""ONNX Runtime: graphs on its WebGPU provider, which is built on Dawn, against its CPU provider."""

# mypy: disable-error-code="import-not-found, import-untyped"

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime

from .arrays import Array, expect_close, sample
from .suite import Cases, device_used_by

cases = Cases()
OPSETS = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>'


@dataclass(frozen=True)
class Graph:
    #: The shapes of its inputs a, b, c and so on.
    shapes: list[tuple[int, ...]]
    #: Nodes in ONNX's text form, which compute y.
    nodes: str


def integers(name: str, *values: int) -> str:
    return f"{name} = Constant<value_ints = {list(values)}>()\n"


IMAGE = (1, 8, 18, 18)
GRAPHS = {
    "matmul": Graph([(2, 70, 96), (96, 52)], "y = MatMul(a, b)"),
    "matrix_by_vector": Graph([(1, 255), (255, 33)], "y = MatMul(a, b)"),
    "gemm": Graph([(33, 64), (48, 64), (48,)], "y = Gemm<transB = 1, alpha = 0.5>(a, b, c)"),
    "convolution": Graph([IMAGE, (16, 8, 3, 3), (16,)], "y = Conv<pads = [1, 1, 1, 1]>(a, b, c)"),
    "depthwise": Graph([IMAGE, (8, 1, 3, 3)], "y = Conv<group = 8, strides = [2, 2]>(a, b)"),
    "deconvolution": Graph([IMAGE, (8, 4, 2, 2)], "y = ConvTranspose<strides = [2, 2]>(a, b)"),
    "pooling": Graph([IMAGE], "p = MaxPool<kernel_shape = [3, 3]>(a) y = GlobalAveragePool(p)"),
    "softmax": Graph([(12, 300)], "y = Softmax(a)"),
    "layer_norm": Graph([(20, 96), (96,), (96,)], "y = LayerNormalization(a, b, c)"),
    "instance_norm": Graph([IMAGE, (8,), (8,)], "y = InstanceNormalization(a, b, c)"),
    "activations": Graph(
        [(5, 77), (77,)], "g = Gelu(a) s = Sigmoid(b) m = Mul(g, s) t = Tanh(m) y = Erf(t)"
    ),
    "reduction": Graph([(6, 50, 40)], integers("k", 0, 2) + "y = ReduceL2(a, k)"),
    "scan": Graph([(9, 60)], "k = Constant<value_int = 1>() y = CumSum(a, k)"),
    "movement": Graph(
        [(4, 9, 10), (10, 4, 3)],
        integers("k", 11, 0, 5)
        + "t = Transpose<perm = [2, 0, 1]>(a) j = Concat<axis = 2>(t, b) "
        + "y = Gather<axis = 2>(j, k)",
    ),
    # Heads of 32 would take ONNX Runtime's flash attention, which is wrong on lavapipe too.
    "attention": Graph(
        [(1, 40, 12)] * 3, "y = com.microsoft.MultiHeadAttention<num_heads = 2>(a, b, c)"
    ),
}


def start(model: Any, provider: str) -> Any:
    options = onnxruntime.SessionOptions()
    if provider != "CPU":
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [f"{provider}ExecutionProvider"]
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers)


def evaluate(nodes: str, inputs: list[Array], provider: str, constants: list[Any]) -> Array:
    element = "float16" if inputs[0].dtype == np.float16 else "float"
    named = dict(zip("abc", inputs, strict=False))
    parameters = ", ".join(f"{element}{list(array.shape)} {name}" for name, array in named.items())
    text = f"{OPSETS} graph ({parameters}) => ({element}[] y) {{ {nodes} }}"
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(constants)
    session = start(model, provider)
    session.disable_fallback()
    return np.asarray(session.run(None, named)[0])


def compare(graph: Graph, dtype: Any, tolerance: float) -> None:
    inputs = [sample(shape, dtype, seed) for seed, shape in enumerate(graph.shapes)]
    expected = evaluate(graph.nodes, [array.astype(np.float32) for array in inputs], "CPU", [])
    expect_close(evaluate(graph.nodes, inputs, "WebGpu", []), expected, tolerance)


@cases.each(GRAPHS)
def float32(graph: Graph) -> None:
    compare(graph, np.float32, 1e-4)


@cases.each(GRAPHS)
def float16(graph: Graph) -> None:
    compare(graph, np.float16, 2e-2)


@cases.each({"decode": 1, "prefill": 48})
def four_bit_weights(rows: int) -> None:
    """The product on which quantised language models spend their time."""
    nodes = "y = com.microsoft.MatMulNBits<K = 128, N = 64, bits = 4, block_size = 32>(a, w, s)"
    constants = [
        onnx.numpy_helper.from_array(sample((64, 4, 16), np.uint8), "w"),
        onnx.numpy_helper.from_array(sample((64, 4)), "s"),
    ]
    inputs = [sample((1, rows, 128))]
    expected = evaluate(nodes, inputs, "CPU", constants)
    expect_close(evaluate(nodes, inputs, "WebGpu", constants), expected, 1e-4)


if __name__ == "__main__":
    cases.main(lambda: device_used_by("checks.onnxruntime", "float32/softmax"))
