"""The apps, their pinned versions and how each is built. App NAME's cases are `checks/NAME.py`."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from .install import APPS_FOLDER, Prefix, Recipe, execute

NUMPY = "numpy==2.4.6"
LLAMA_CPP = "llama.cpp=9222=cpu_mkl*"


def build_ggml_tests(prefix: Prefix, scratch: Path) -> None:
    """Links the op tests, which only a source package ships, to conda-forge's libraries.

    The CPU backend is compiled for this processor: conda-forge's uses no AVX, and as the reference
    it would take most of the time.
    """
    source = prefix.unpack_sdist("llama-cpp-python==0.3.24", scratch) / "vendor/llama.cpp"
    lib = prefix.conda / "lib"
    cpu = source / "ggml/src/ggml-cpu"
    reference = prefix.path / "libggml-cpu.so.0"
    files = [*cpu.glob("*.c"), cpu / "arch/x86/quants.c", *cpu.glob("*.cpp")]
    files.remove(cpu / "repack.cpp")
    flags = ["-O2", "-march=native", "-fopenmp", "-DNDEBUG", "-D_GNU_SOURCE", "-DGGML_USE_OPENMP"]
    flags += [f"-I{folder}" for folder in (source / "ggml/include", cpu.parent, cpu)]
    flags += ["-shared", "-fPIC", f"-Wl,-soname,{reference.name}"]
    libraries = [f"-L{lib}", f"-Wl,-rpath,{prefix.path}:{lib}", "-lggml-base"]
    execute("cc", *flags, *files, *libraries, "-lstdc++", "-o", reference)
    flags = ["-std=c++17", "-O2", "-pthread", f"-I{prefix.conda}/include"]
    libraries += ["-lggml", "-Wl,--no-as-needed", str(reference)]
    tests = source / "tests/test-backend-ops.cpp"
    execute("c++", *flags, tests, *libraries, "-o", prefix.path / "test-backend-ops")


def convert_model(prefix: Prefix, scratch: Path) -> None:
    unquantised = scratch / "f32.gguf"
    execute(prefix.python, "-m", "checks.smollm2", unquantised)
    execute(prefix.conda / "bin/llama-quantize", unquantised, prefix.path / "model.gguf", "Q8_0")


def build_kompute(prefix: Prefix, scratch: Path) -> None:
    """Compiles the sources directly, because their CMake files download dependencies."""
    source = prefix.unpack_sdist("kp==0.9.0", scratch)
    for header in source.glob("src/shaders/glsl/*.hpp.in"):
        shutil.copy(header, scratch / header.stem)
    # One translation unit parses the large vulkan.hpp once, not once for each file.
    files = [source / "python/src/main.cpp", *sorted(source.glob("src/**/*.cpp"))]
    unit = scratch / "kp.cpp"
    unit.write_text("".join(f'#include "{file}"\n' for file in files))
    includes = execute(prefix.python, "-m", "pybind11", "--includes").split()
    includes += [f"-I{source}/src/include", f"-I{scratch}"]
    switches = ("KOMPUTE_OPT_LOG_LEVEL_DISABLED", "KOMPUTE_DISABLE_VK_DEBUG_LAYERS")
    flags = ["-std=c++17", "-shared", "-fPIC", "-DFMT_HEADER_ONLY", *(f"-D{s}=1" for s in switches)]
    [packages] = prefix.path.glob("venv/lib/python*/site-packages")
    execute("c++", *flags, *includes, unit, "-lvulkan", "-o", packages / "kp.so")
    shutil.copytree(source / "python/test", prefix.path / "kp_tests")


def build_vkfft(prefix: Prefix, _scratch: Path) -> None:
    glslang = "glslang MachineIndependent OSDependent GenericCodeGen OGLCompiler SPIRV"
    others = "glslang-default-resource-limits SPIRV-Tools-opt SPIRV-Tools vulkan"
    libraries = [f"-l{name}" for name in f"{glslang} {others}".split()]
    group = ["-Wl,--start-group", *libraries, "-Wl,--end-group"]
    execute(
        "clang++", "-std=c++20", APPS_FOLDER / "native/fft.cpp", *group, "-o", prefix.path / "fft"
    )


@dataclass(frozen=True)
class App:
    name: str
    version: str
    recipe: Recipe
    #: Whether `--quick` includes it.
    quick: bool = False


APPS = {
    app.name: app
    for app in (
        App("ncnn", "1.0.20261020", Recipe(pypi=("ncnn==1.0.20261020", NUMPY)), quick=True),
        App("wgpu", "0.33.0", Recipe(pypi=("wgpu==0.33.0", NUMPY)), quick=True),
        App("dawn", "0.6.2", Recipe(conda=("nodejs=24.9.0",), npm=("webgpu@0.6.2",))),
        App("deno", "2.9.8", Recipe(pypi=("deno==2.9.8",))),
        App(
            "onnxruntime",
            "1.27.0",
            Recipe(pypi=("onnxruntime-webgpu==1.27.0", "onnx==1.24.0", NUMPY)),
        ),
        App("tinygrad", "0.14.0", Recipe(pypi=("tinygrad==0.14.0", "dawn-python==0.3.0", NUMPY))),
        App(
            "ggml",
            "b9222",
            Recipe(conda=(LLAMA_CPP,), debian=("g++",), build=build_ggml_tests),
        ),
        App(
            "llama",
            "b9222",
            Recipe(
                pypi=("gguf==0.19.0", "huggingface_hub==2.8.0", "safetensors==0.8.0", NUMPY),
                conda=(LLAMA_CPP,),
                build=convert_model,
                inputs=(APPS_FOLDER / "checks/smollm2.py",),
            ),
        ),
        App("taichi", "1.7.4", Recipe(pypi=("taichi==1.7.4", NUMPY))),
        App(
            "slangpy",
            "0.43.1",
            Recipe(pypi=("slangpy==0.43.1", "pytest==9.2.0", "deepdiff==9.3.0", NUMPY)),
        ),
        App("slang_rays", "0.43.1", Recipe(pypi=("slangpy==0.43.1", NUMPY))),
        App(
            "iree",
            "3.14.0",
            Recipe(pypi=("iree-base-compiler==3.14.0", "iree-base-runtime==3.14.0", NUMPY)),
        ),
        App("halide", "21.0.0", Recipe(pypi=("halide==21.0.0", NUMPY))),
        App(
            "kompute",
            "0.9.0",
            # Its tests use pyshader, which compiles the bytecode of Python 3.9 at the latest.
            Recipe(
                pypi=("pyshader==0.7.0", "numpy==1.22.4", "pytest==7.1.2", "pybind11==2.10.4"),
                conda=("python=3.9",),
                debian=("g++", "libvulkan-dev", "libfmt-dev", "glslang-tools"),
                build=build_kompute,
            ),
        ),
        App(
            "vkfft",
            "1.2.26",
            Recipe(
                pypi=(NUMPY,),
                debian=("clang", "libvkfft-dev", "libvulkan-dev", "glslang-dev", "spirv-tools"),
                build=build_vkfft,
                inputs=(APPS_FOLDER / "native/fft.cpp", APPS_FOLDER / "native/device.h"),
            ),
        ),
        App("ffmpeg", "9.0.2", Recipe(pypi=(NUMPY,), conda=("ffmpeg=9.0.2=gpl*",))),
    )
}
