"""Times the convolutional net of ncnn's check on a large input, and checks its result.

`python -m measure.inference vulkan|cpu` prints the device's name and the median milliseconds.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import sys
import timeit
from dataclasses import replace
from statistics import median

import ncnn

from checks.arrays import expect_close
from checks.ncnn import CONVNET, device_name

NET = replace(CONVNET, inputs=((3, 224, 224),))


def measure(vulkan: bool) -> float:
    NET.save()
    expected = NET.infer(NET.load(vulkan=False, default_options=False))
    loaded = NET.load(vulkan, default_options=True)
    expect_close(NET.infer(loaded), expected, 5e-2)
    return 1000 * median(timeit.repeat(lambda: NET.infer(loaded), number=1, repeat=7))


if __name__ == "__main__":
    print(device_name(), measure(sys.argv[1] == "vulkan"), sep="\n")
    ncnn.destroy_gpu_instance()
