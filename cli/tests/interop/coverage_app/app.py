"""Runs `ways.wgsl` on a number, as its arguments say, and then ends in the way that they name."""

import ctypes
import os
import signal
import sys
from array import array
from pathlib import Path

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

number, ending = sys.argv[1:]
# With the default flags, wgpu makes pipelines of its own, which must not count.
set_instance_extras(flags=["Default", "Debug"])
device = wgpu.gpu.request_adapter_sync().request_device_sync()
assert device.adapter.info["device"].startswith("Hornito")
code = Path(__file__).with_name("ways.wgsl").read_text()


def pipeline(label, code):
    module = device.create_shader_module(label=label, code=code)
    return device.create_compute_pipeline(layout="auto", compute={"module": module})


# Another text with the same label, which is never dispatched.
pipeline("ways", code.replace("* 3u", "* 5u"))
used = pipeline("ways", code)
buffer = device.create_buffer_with_data(data=array("I", [int(number)]), usage="STORAGE|COPY_SRC")
entries = [{"binding": 0, "resource": buffer}]
encoder = device.create_command_encoder()
commands = encoder.begin_compute_pass()
commands.set_pipeline(used)
commands.set_bind_group(
    0, device.create_bind_group(layout=used.get_bind_group_layout(0), entries=entries)
)
commands.dispatch_workgroups(1)
commands.end()
device.queue.submit([encoder.finish()])
device.queue.read_buffer(buffer)

if ending == "killed":
    os.kill(os.getpid(), signal.SIGKILL)
elif ending == "forked":
    if os.fork() == 0:
        # This runs the driver's exit handler, but not the app's.
        ctypes.CDLL(None).exit(0)
    assert os.wait()[1] == 0
