"""A folder in which a test compiles shaders and runs the command on them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

#: Line 9 races with line 8, and line 10 writes past a buffer of 16 bytes.
FAULTY = """\
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Values { uint values[]; };
shared uint tile[4];

void main() {
    uint lid = gl_LocalInvocationIndex;
    tile[lid] = lid;
    values[lid] = tile[3 - lid];
    values[lid + 4] = lid;
}
"""

#: Line 9 does most of the work, and line 11 never runs.
CLEAN = """\
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Values { uint values[]; };

void main() {
    uint lid = gl_LocalInvocationIndex;
    uint sum = 0;
    for (uint i = 0; i < 100; i++)
        sum += (i * i + lid) * (i ^ lid) + (sum >> 3);
    if (lid > 100)
        sum = 7;
    values[lid] = sum;
}
"""

#: Prints the subgroup size, and writes past the buffer on line 8 if that is 8.
SIZED = """\
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Values { uint values[]; };
void main() {
    values[0] = gl_SubgroupSize;
    if (gl_SubgroupSize == 8)
        values[4] = 1;
}
"""


def commands(module, pipeline=None):
    """The lines of a script that dispatch a module once."""
    name = f"PIPELINE {pipeline}\n" if pipeline else ""
    return f"MODULE {module}\nENTRY main\n{name}DISPATCH 1 1 1\n"


def renamed(module, old, new):
    """A binary module in which the `OpString` `old` reads `new`."""

    def instruction(result, text):
        padded = text.encode() + bytes(4 - len(text.encode()) % 4)
        op_string = 7
        return ((len(padded) // 4 + 2) << 16 | op_string).to_bytes(4, "little") + result + padded

    start = module.index(old.encode() + b"\0")
    result = module[start - 4 : start]
    assert instruction(result, old) in module
    return module.replace(instruction(result, old), instruction(result, new))


@dataclass
class Workbench:
    hornito: Path
    folder: Path

    def compile(self, name, source, *flags, recorded=None):
        """Makes `NAME.spv`. `recorded` is the name that it has for its source file."""
        (self.folder / f"{name}.comp").write_text(source, encoding="utf-8", newline="")
        files = [f"{name}.comp", "-o", f"{name}.spv"]
        command = ["glslangValidator", "--quiet", "--target-env", "vulkan1.2", *flags, *files]
        subprocess.run(command, cwd=self.folder, check=True)
        # What the command shows must come from the module.
        (self.folder / f"{name}.comp").unlink()
        if recorded is not None:
            module = self.folder / f"{name}.spv"
            module.write_bytes(renamed(module.read_bytes(), f"{name}.comp", recorded))

    def patch(self, name, old, new):
        """Replaces bytes of `NAME.spv` by as many others."""
        module = self.folder / f"{name}.spv"
        assert len(old) == len(new) and old in module.read_bytes()
        module.write_bytes(module.read_bytes().replace(old, new))

    def script(self, name, body):
        """Makes `NAME.tcf`, which runs `body` on a buffer of 16 bytes and prints that."""
        buffer = "BUFFER values 16 FILL UINT32 0\nDESCRIPTOR_SET 0 0 0 values\n"
        text = f"{buffer}{body}DUMP UINT32 values\n"
        (self.folder / f"{name}.tcf").write_text(text, encoding="utf-8")

    def shader(self, name, source, *flags, recorded=None):
        """Makes a module, and a script that dispatches it as the pipeline `name`."""
        self.compile(name, source, *flags, recorded=recorded)
        self.script(name, commands(f"{name}.spv", name))

    def run(self, *arguments):
        """Runs the command. The word `hornito` stands for it as an app, too."""
        words = [str(self.hornito) if word == "hornito" else word for word in arguments]
        return subprocess.run(
            [self.hornito, *words],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
