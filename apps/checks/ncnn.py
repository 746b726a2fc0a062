"""ncnn: a convolutional net and single layers, against ncnn's CPU path in float32."""

# mypy: disable-error-code="import-not-found, import-untyped"

from dataclasses import dataclass
from pathlib import Path

import ncnn
import numpy as np

from .arrays import Array, expect_close, sample
from .suite import Cases, expect

cases = Cases()
Shape = tuple[int, ...]
PACKED = (16, 13, 11)
ODD = (3, 17, 15)
MATRIX = (24, 40)


@dataclass(frozen=True)
class Layer:
    """A layer's type and its parameters, as in a `.param` file, and the sizes of its weights."""

    text: str
    #: Pairs of a weight matrix's rows and columns; each is followed by a bias for its rows.
    matrices: tuple[tuple[int, int], ...] = ()
    #: The lengths of vectors of positive values, such as scales and variances.
    vectors: tuple[int, ...] = ()

    def weights(self, seed: int) -> bytes:
        float32_tag = bytes(4)
        data = b""
        for i, (rows, columns) in enumerate(self.matrices):
            matrix = sample(rows * columns, seed=seed + i) * (3 / columns) ** 0.5
            data += float32_tag + matrix.tobytes() + (sample(rows, seed=seed + i) / 4).tobytes()
        for i, length in enumerate(self.vectors):
            data += (sample(length, seed=seed + i) / 2 + 1).tobytes()
        return data


def convolution(kind: str, inputs: int, outputs: int, size: int, extra: str = "") -> Layer:
    columns = inputs * size * size
    return Layer(
        f"{kind} 0={outputs} 1={size} 5=1 6={outputs * columns} {extra}", ((outputs, columns),)
    )


def dense(inputs: int, outputs: int) -> Layer:
    return Layer(f"InnerProduct 0={outputs} 1=1 2={inputs * outputs}", ((outputs, inputs),))


@dataclass(frozen=True)
class Net:
    """A chain of layers, of which the first takes all the inputs."""

    inputs: tuple[Shape, ...]
    layers: tuple[Layer, ...]

    def save(self) -> None:
        blobs = [f"in{i}" for i in range(len(self.inputs))]
        lines = [f"Input {blob} 0 1 {blob}" for blob in blobs]
        for i, layer in enumerate(self.layers):
            kind, _, parameters = layer.text.partition(" ")
            output = "out" if i == len(self.layers) - 1 else f"blob{i}"
            lines.append(f"{kind} layer{i} {len(blobs)} 1 {' '.join(blobs)} {output} {parameters}")
            blobs = [output]
        Path("net.param").write_text(
            "\n".join(["7767517", f"{len(lines)} {len(lines)}", *lines, ""])
        )
        weights = (layer.weights(10 * i + 10) for i, layer in enumerate(self.layers))
        Path("net.bin").write_bytes(b"".join(weights))

    def load(self, vulkan: bool, default_options: bool) -> ncnn.Net:
        net = ncnn.Net()
        net.opt.use_vulkan_compute = vulkan
        if not default_options:
            net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
        expect(net.load_param("net.param") == 0, "load_param failed")
        expect(net.load_model("net.bin") == 0, "load_model failed")
        if vulkan:
            expect(net.opt.use_vulkan_compute, "ncnn fell back to the CPU")
            for layer in net.layers()[len(self.inputs) :]:
                expect(layer.support_vulkan, f"{layer.type} fell back to the CPU")
        return net

    def infer(self, net: ncnn.Net) -> Array:
        inputs = [sample(shape, seed=i) for i, shape in enumerate(self.inputs)]
        with net.create_extractor() as extractor:
            for i, values in enumerate(inputs):
                extractor.input(f"in{i}", ncnn.Mat(values).clone())
            status, output = extractor.extract("out")
            expect(status == 0, f"extract returned {status}")
            return np.array(output)

    def check(self, default_options: bool) -> None:
        self.save()
        expected = self.infer(self.load(vulkan=False, default_options=False))
        actual = self.infer(self.load(vulkan=True, default_options=default_options))
        # The default options store and compute in float16.
        expect_close(actual, expected, 5e-2 if default_options else 2e-4)


CONVNET = Net(
    ((3, 32, 32),),
    (
        convolution("Convolution", 3, 16, 3, "4=1"),
        Layer("ReLU"),
        Layer("Pooling 0=0 1=2 2=2"),
        convolution("Convolution", 16, 32, 3, "4=1 9=1"),
        convolution("ConvolutionDepthWise", 1, 32, 3, "3=2 4=1 7=32"),
        convolution("Convolution", 32, 24, 1, "9=1"),
        Layer("Pooling 0=1 4=1"),
        dense(24, 10),
        Layer("Softmax"),
    ),
)


def single(layer: Layer | str, *inputs: Shape) -> Net:
    return Net(inputs, (Layer(layer) if isinstance(layer, str) else layer,))


LAYERS = {
    "dilated": single(convolution("Convolution", 3, 5, 3, "2=2 3=2 4=2"), ODD),
    "convolution5x5": single(convolution("Convolution", 16, 12, 5, "4=2 9=4"), PACKED),
    "grouped": single(convolution("ConvolutionDepthWise", 4, 8, 3, "7=4"), PACKED),
    "deconvolution": single(convolution("Deconvolution", 16, 8, 4, "3=2"), PACKED),
    "dense": single(dense(40, 33), MATRIX),
    "gemm": single("Gemm 3=1", MATRIX, (19, 40)),
    "attention": single(Layer("MultiHeadAttention 0=40 1=4 2=1600", ((40, 40),) * 4), MATRIX),
    "batch_norm": single(Layer("BatchNorm 0=16 1=0.001", vectors=(16,) * 4), PACKED),
    "instance_norm": single(Layer("InstanceNorm 0=16 1=0.001", vectors=(16, 16)), PACKED),
    "group_norm": single(Layer("GroupNorm 0=4 1=16 2=0.001", vectors=(16, 16)), PACKED),
    "layer_norm": single(Layer("LayerNorm 0=40 1=0.001", vectors=(40, 40)), MATRIX),
    "rms_norm": single(Layer("RMSNorm 0=40 1=0.001", vectors=(40,)), MATRIX),
    "lrn": single("LRN 0=0 1=5", PACKED),
    "prelu": single(Layer("PReLU 0=3", vectors=(3,)), ODD),
    "softmax": single("Softmax 0=1 1=1", PACKED),
    "reduction": single("Reduction 0=2 1=0 -23303=1,2 4=1 5=1", ODD),
    "average_pool": single("Pooling 0=1 1=3 2=2 3=1", ODD),
    "bilinear": single("Interp 0=2 3=20 4=27", PACKED),
    "bicubic": single("Interp 0=3 3=23 4=31", ODD),
    "reflect": single("Padding 0=2 1=1 2=3 3=2 4=2", PACKED),
    "crop": single("Crop 0=1 1=2 2=3 3=7 4=8 5=9", PACKED),
    "permute": single("Permute 0=3", PACKED),
    "reshape": single("Reshape 0=44 1=52", PACKED),
    "pixel_shuffle": single("PixelShuffle 0=2", PACKED),
    "shuffle_channel": single("ShuffleChannel 0=4", PACKED),
    "concat": single("Concat 0=0", PACKED, (3, 13, 11)),
    "broadcast": single("BinaryOp 0=2", PACKED, (16, 1, 11)),
    "gelu": single("GELU 0=1", PACKED),
    "atan": single("UnaryOp 0=14", ODD),
    **{kind.lower(): single(kind, PACKED) for kind in ("Mish", "HardSwish", "TanH")},
}


@cases.each({"fp32": False, "default": True})
def convnet(default_options: bool) -> None:
    CONVNET.check(default_options)


@cases.each(LAYERS)
def fp32(net: Net) -> None:
    net.check(default_options=False)


@cases.each(LAYERS)
def default(net: Net) -> None:
    net.check(default_options=True)


def device_name() -> str:
    expect(ncnn.get_gpu_count() > 0, "ncnn found no Vulkan device")
    return str(ncnn.get_gpu_info(ncnn.get_default_gpu_index()).device_name())


if __name__ == "__main__":
    cases.main(device_name)
    ncnn.destroy_gpu_instance()
