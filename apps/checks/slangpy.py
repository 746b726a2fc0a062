"""SlangPy: the tests in its package that run compute shaders on Vulkan."""

# mypy: disable-error-code="import-not-found, import-untyped"

import re
from pathlib import Path

import slangpy
from slangpy.testing import helpers

from .shipped import run_tests
from .suite import Session, expect

TESTS = Path(slangpy.__file__).parent / "tests"
#: Patterns of the files that dispatch; the others test Slang's front end, PyTorch or graphics.
FILES = {
    "device/slang": "*",
    "device": """buffer buffer_cursor generic_entrypoint link_time parameter_block print
        shader_cursor texture_access type_conformance""",
    "slangpy_tests": """array* buffer_views buffers call_group* command_buffer custom_types
        differential_function_call dtypes fuse* generics grid instances interfaces nd_function_call
        numpy packed_arg pointers raw_dispatch return_types shader_printing simple_function_call
        structured_numpy tensor tensor_with_grads textures transforms type_conformances
        vector_function_call""",
}


def wanted(name: str) -> bool:
    return "DeviceType.vulkan" in name and not re.search("torch|cuda", name)


def device_name() -> str:
    device = slangpy.Device(type=slangpy.DeviceType.vulkan)
    name = str(device.info.adapter_name)
    device.close()
    return name


def main() -> None:
    session = Session()
    session.require_device(device_name)
    helpers.set_device_types("vulkan")
    files = []
    for folder, patterns in FILES.items():
        for pattern in patterns.split():
            found = sorted((TESTS / folder).glob(f"test_{pattern}.py"))
            expect(found, f"SlangPy has no {folder}/test_{pattern}.py")
            files += found
    run_tests(session, TESTS, files, wanted)
    helpers.close_all_devices()
    session.finish()


if __name__ == "__main__":
    main()
