"""Reverses 64 numbers on the GPU, through workgroup memory. The shader has a bug."""

# mypy: disable-error-code="import-not-found, import-untyped"

from array import array
from pathlib import Path

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

# With this flag, wgpu keeps the shader's names and lines in the SPIR-V that it makes.
set_instance_extras(flags=["Debug"])

device = wgpu.gpu.request_adapter_sync().request_device_sync()
source = Path(__file__).with_name("reverse.wgsl")
module = device.create_shader_module(label=source.name, code=source.read_text())
pipeline = device.create_compute_pipeline(
    label="reverse", layout="auto", compute={"module": module}
)

numbers = device.create_buffer_with_data(data=array("I", range(64)), usage="STORAGE|COPY_SRC")
entries = [{"binding": 0, "resource": numbers}]
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

encoder = device.create_command_encoder()
commands = encoder.begin_compute_pass()
commands.set_pipeline(pipeline)
commands.set_bind_group(0, group)
commands.dispatch_workgroups(1)
commands.end()
device.queue.submit([encoder.finish()])

print(list(device.queue.read_buffer(numbers).cast("I")[:8]))
