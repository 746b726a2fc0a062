"""A project's wgpu tests as they are written for a GPU, with nothing of Hornito's in them."""

from array import array
from pathlib import Path

import pytest
import wgpu

DEVICE = wgpu.gpu.request_adapter_sync().request_device_sync()


def submit(name, numbers):
    """Starts a shader on a buffer with these numbers, and gives the buffer."""
    code = Path(__file__).with_name(name).read_text()
    module = DEVICE.create_shader_module(label=name, code=code)
    pipeline = DEVICE.create_compute_pipeline(layout="auto", compute={"module": module})
    buffer = DEVICE.create_buffer_with_data(data=array("I", numbers), usage="STORAGE|COPY_SRC")
    entries = [{"binding": 0, "resource": buffer}]
    group = DEVICE.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = DEVICE.create_command_encoder()
    commands = encoder.begin_compute_pass()
    commands.set_pipeline(pipeline)
    commands.set_bind_group(0, group)
    commands.dispatch_workgroups(1)
    commands.end()
    DEVICE.queue.submit([encoder.finish()])
    return buffer


@pytest.fixture
def device():
    return DEVICE


@pytest.fixture
def run():
    return lambda name, numbers: list(DEVICE.queue.read_buffer(submit(name, numbers)).cast("I"))
