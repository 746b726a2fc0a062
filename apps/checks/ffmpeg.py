"""FFmpeg: its Vulkan filters against NumPy and any peers, and FFV1 against the CPU codec."""

# mypy: disable-error-code="import-not-found"

import math
import sys
from collections.abc import Callable

import numpy as np

from .arrays import Array, expect_close, expect_within, sample
from .suite import PREFIX, Cases, expect, peers, run_tool, search

cases = Cases()
#: Frames are square, because `transpose_vulkan` leaves part of any other frame unwritten.
FRAMES, SIZE = 2, 76
VULKAN = "-init_hw_device vulkan=gpu -filter_hw_device gpu"
#: Each format's sample type, and its planes and the channels of each.
FORMATS = {
    "rgba": (np.uint8, 1, 4),
    "gray": (np.uint8, 1, 1),
    "yuv444p": (np.uint8, 3, 1),
    "yuv444p16le": (np.uint16, 3, 1),
}
EVERY_FORMAT = {name: name for name in FORMATS}
FLIPS = {"hflip": (2,), "vflip": (1,), "flip": (1, 2)}


def ffmpeg(arguments: str, manifest: str | None = None) -> str:
    command = [PREFIX / "conda/bin/ffmpeg", "-y", "-hide_banner", *arguments.split()]
    return run_tool(*command, manifest=manifest).stderr


def selected_device(verbose_log: str) -> str:
    return search(r"Device \d+ selected: (.*) \(\w+\) \(0x", verbose_log)


def raw_input(pixels: str) -> str:
    return f"-f rawvideo -pix_fmt {pixels} -s {SIZE}x{SIZE} -i in.raw"


def noise(pixels: str) -> Array:
    """Returns a clip, indexed by frame and plane together, then row, column and channel."""
    dtype, planes, channels = FORMATS[pixels]
    return sample((FRAMES * planes, SIZE, SIZE, channels), dtype)


def check(
    pixels: str,
    chain: str,
    reference: Callable[[Array], Array],
    rounding: float,
    margin: int = 0,
    inputs: int = 1,
) -> None:
    """Allows `rounding` steps of an 8-bit sample, and ignores a top and left `margin`."""
    clip = noise(pixels)
    clip.tofile("in.raw")
    # Filters are freed in the order written, and a Vulkan filter's clean-up reads the frame pools
    # that its neighbours own. Anywhere but first, it crashes FFmpeg now and then on any driver.
    pads = "".join(f"[in{i}]" for i in range(inputs))
    graph = f"{pads}{chain}[out];[0]hwupload,split={inputs}{pads};[out]hwdownload,format={pixels}"
    expected = reference(clip.astype(np.float64))
    inside = np.s_[:, margin:, margin:]
    limit = rounding * np.iinfo(clip.dtype).max / 255

    def filtered(manifest: str | None = None) -> tuple[Array, str]:
        files = f"{raw_input(pixels)} -filter_complex {graph} -f rawvideo out.raw"
        device = selected_device(ffmpeg(f"-v verbose {VULKAN} {files}", manifest))
        return np.fromfile("out.raw", clip.dtype).reshape(expected.shape)[inside], device

    actual, _ = filtered()
    expect_within(actual, expected[inside], limit)
    for name, manifest in peers().items():
        theirs, device = filtered(manifest)
        expect(device.startswith(name), f"the peer is '{device}', not '{name}...'")
        difference = abs(actual.astype(np.int64) - theirs).max()
        print(f"largest difference from {device}: {difference}", file=sys.stderr)
        expect_within(actual, theirs, limit, f"beside {device}")


def along_both_axes(clip: Array, weights: Array) -> Array:
    """Applies a separable filter, given as its matrix for one axis."""
    return np.asarray(np.einsum("yh,xw,phwc->pyxc", weights, weights, clip, optimize=True))


@cases.each(EVERY_FORMAT)
def transpose(pixels: str) -> None:
    check(pixels, "transpose_vulkan", lambda clip: clip.swapaxes(1, 2), 0)


@cases.each({name: name for name in FLIPS})
def flip(name: str) -> None:
    # FFmpeg's shaders flip one pixel too far: they write past the end, and skip the first line.
    def shifted(clip: Array) -> Array:
        return np.roll(np.flip(clip, FLIPS[name]), 1, FLIPS[name])

    check("rgba", f"{name}_vulkan", shifted, 0, margin=1)


@cases.each(EVERY_FORMAT)
def scale_nearest(pixels: str) -> None:
    chain = "scale_vulkan=w=2*iw:h=3*ih:scaler=nearest"
    check(pixels, chain, lambda clip: clip.repeat(3, 1).repeat(2, 2), 0)


@cases.each(EVERY_FORMAT)
def scale_bilinear(pixels: str) -> None:
    centres = ((np.arange(SIZE * 7 // 4) + 0.5) * 4 / 7 - 0.5).clip(0, SIZE - 1)
    weights = (1 - abs(centres[:, None] - np.arange(SIZE))).clip(0)
    chain = "scale_vulkan=w=iw*7/4:h=ih*7/4:scaler=bilinear"
    # A sampler may keep as few as 8 bits of each weight.
    check(pixels, chain, lambda clip: along_both_axes(clip, weights), 2)


@cases.each(EVERY_FORMAT)
def gblur(pixels: str) -> None:
    sigma = 1.5
    radius = 4
    # Each tap is the Gaussian's integral over one pixel. Pixels outside the frame read as zero.
    taps = np.diff([math.erf((i - 0.5) / sigma / 2**0.5) for i in range(-radius, radius + 2)])
    weights = np.array([np.convolve(row, taps / taps.sum(), "same") for row in np.eye(SIZE)])
    chain = f"gblur_vulkan=sigma={sigma}:size={2 * radius + 1}"
    check(pixels, chain, lambda clip: along_both_axes(clip, weights), 1.1)


@cases.each(EVERY_FORMAT)
def blend(pixels: str) -> None:
    top = np.iinfo(noise(pixels).dtype).max
    check(pixels, "blend_vulkan=all_mode=multiply", lambda clip: clip * clip / top, 1, inputs=2)


CODINGS = {
    "rice": ("yuv444p", "-coder rice"),
    "range": ("yuv444p", "-coder range_tab"),
    "range16": ("yuv444p16le", "-coder range_tab"),
    "gray": ("gray", "-coder range_tab -context 1"),
}


def round_trip(pixels: str, encode: str, decode: str) -> None:
    # A ramp under quiet noise has runs and predictable samples, as real pictures do.
    ramp = np.arange(SIZE)[:, None] // 8 * 16
    clip = noise(pixels)
    clip = (clip % 64 * (np.arange(SIZE)[:, None, None] % 8 > 2) + ramp).astype(clip.dtype)
    clip.tofile("in.raw")
    ffmpeg(f"{VULKAN} {raw_input(pixels)} {encode} -level 3 -g 1 coded.nut")
    ffmpeg(f"{VULKAN} {decode} -f rawvideo -pix_fmt {pixels} out.raw")
    expect_close(np.fromfile("out.raw", clip.dtype).reshape(clip.shape), clip)


@cases.each(CODINGS)
def ffv1_encode(coding: tuple[str, str]) -> None:
    pixels, coder = coding
    round_trip(pixels, f"-vf hwupload -c:v ffv1_vulkan {coder}", "-i coded.nut")


@cases.each(CODINGS)
def ffv1_decode(coding: tuple[str, str]) -> None:
    pixels, coder = coding
    # `hwdownload` fails if the decoder falls back to the CPU.
    accelerated = "-hwaccel vulkan -hwaccel_device gpu -hwaccel_output_format vulkan"
    decode = f"{accelerated} -i coded.nut -vf hwdownload,format={pixels}"
    round_trip(pixels, f"-c:v ffv1 {coder}", decode)


def device_name() -> str:
    return selected_device(ffmpeg(f"-v verbose {VULKAN} -f lavfi -i nullsrc -frames:v 1 -f null -"))


if __name__ == "__main__":
    cases.main(device_name)
