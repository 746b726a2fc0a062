"""llama.cpp decodes SmolLM2-135M-Instruct (Q8_0) to the same greedy text as on its CPU backend."""

from dataclasses import dataclass

from .ggml_paths import expect_banner, take_path
from .suite import PREFIX, Cases, Skip, expect, run_tool, search

PROGRAM = PREFIX / "conda/bin/llama-completion"
PLANETS = "Mercury, Venus, Earth, Mars, Jupiter, Saturn, Uranus, Neptune. "
cases = Cases()


@dataclass(frozen=True)
class Prompt:
    text: str
    #: Part of a sensible answer, which shows that the model itself is sound.
    answer: str
    options: str = ""


def ask(question: str) -> str:
    return f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"


PROMPTS = {
    "chat": Prompt(ask("What is the capital of France?"), "Paris"),
    "counting": Prompt("1, 2, 3, 4, 5, 6, 7,", "10, 11, 12"),
    "long_prompt": Prompt(PLANETS * 6 + "Mercury,", "Saturn"),
    "no_flash_attention": Prompt(PLANETS * 3 + "Mercury,", "Saturn", "-fa off"),
    "quantised_cache": Prompt("1, 2, 3, 4, 5, 6, 7,", "10, 11", "-fa on -ctk q8_0 -ctv q8_0"),
}


def complete(prompt: Prompt, placement: str) -> tuple[str, str]:
    """Returns the generated text and the log."""
    options = f"-c 512 -n 32 --temp 0 -no-cnv --no-display-prompt -v {placement} {prompt.options}"
    done = run_tool(PROGRAM, "-m", PREFIX / "model.gguf", "-p", prompt.text, *options.split())
    return done.stdout, done.stderr


def has_flash_attention() -> bool:
    _, log = complete(Prompt("1,", "", "-n 1"), "-dev Vulkan0 -ngl 99")
    return search(r"Flash Attention was auto, set to (\w+)", log) == "enabled"


@cases.each(PROMPTS)
def greedy(prompt: Prompt) -> None:
    expected, _ = complete(prompt, "-dev none -ngl 0")
    expect(prompt.answer in expected, f"the CPU backend answers {expected!r}")
    actual, log = complete(prompt, "-dev Vulkan0 -ngl 99")
    offloaded, layers = search(r"offloaded (\d+/\d+) layers", log).split("/")
    expect(offloaded == layers, f"only {offloaded} of {layers} layers were offloaded")
    expect(actual == expected, f"the text is {actual!r}, not {expected!r}")
    # One split looks up the embeddings on the CPU; any further one is an op that fell back.
    splits = search(r"graph splits = (\d+)", log)
    if int(splits) > 2 and "-fa on" in prompt.options and not has_flash_attention():
        raise Skip("the device lacks the subgroup operations of ggml's flash attention")
    expect(int(splits) <= 2, f"the graph has {splits} splits")


def device_name() -> str:
    path = take_path()
    # Only this program prints which paths ggml takes on the device, which the log should have.
    log = run_tool(PREFIX / "conda/bin/llama-bench", "--list-devices").stderr
    if path:
        expect_banner(path, log)
    return search(r"Vulkan0: (.*) \(\d+ MiB", run_tool(PROGRAM, "--list-devices").stdout)


if __name__ == "__main__":
    cases.main(device_name)
