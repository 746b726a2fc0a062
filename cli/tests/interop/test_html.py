"""The page of `--html`, in Chromium."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from workbench import CLEAN, FAULTY, SIZED, commands

MARKUP = "</td></code><script>document.title='ran'</script><img src=x id=planted>&amp;"
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "Chromium is not installed"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page_of(bench, browser):
    """Runs a subcommand and opens its page, which must stand alone and agree with the exit code."""
    contexts = []

    def page_of(subcommand, *arguments, **options):
        done = bench.run(subcommand, "--html", "report.html", *arguments)
        contexts.append(browser.new_context(**{"java_script_enabled": False} | options))
        page = contexts[-1].new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((bench.folder / "report.html").as_uri())
        assert (requests, complaints) == ([page.url], [])
        assert page.locator("#exit-code").all_inner_texts() == [f"exit code {done.returncode}"]
        assert (page.locator("#verdict").get_attribute("class") == "bad") == (done.returncode != 0)
        assert page.evaluate(DEAD_LINKS) == []
        return page

    yield page_of
    for context in contexts:
        context.close()


DEAD_LINKS = """[...document.links].map(link => link.getAttribute("href"))
    .filter(href => !href.startsWith("#") || !document.getElementById(href.slice(1)))"""


def texts(page, selector):
    return [text.strip() for text in page.locator(selector).all_text_contents()]


def spills(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.mark.parametrize("debug", ["-g", "-gVS"])
def test_the_keyboard_leads_from_a_race_to_both_its_lines_and_back(bench, page_of, debug):
    bench.shader("faulty", FAULTY.replace("\n", "\r\n"), debug)
    page = page_of("run", "--", "hornito", "script", "faulty.tcf")
    assert texts(page, "#verdict li") == [
        "The app failed with exit status 1.",
        "2 findings in 1 checked dispatch.",
    ]
    race = page.locator(".finding", has_text="is accessed by two invocations")
    assert texts(race, "mark") == ["values[lid] = tile[3 - lid];", "tile[lid] = lid;"]
    source = [line.strip() for line in FAULTY.splitlines()]
    shown = texts(page, ".file .code")
    assert len(shown) == len(source)
    assert all(text.startswith(line) for text, line in zip(shown, source, strict=True))

    race.locator("summary").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("tr:target .line")).to_have_text("9")
    expect(page.locator("tr:target")).to_be_in_viewport()
    for key in ["Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("tr:target .line")).to_have_text("8")
    for key in ["Tab", "Enter"]:
        page.keyboard.press(key)
    expect(race.locator(":target")).to_be_in_viewport()


def test_each_line_has_its_coverage_and_its_work(bench, page_of):
    bench.shader("clean", CLEAN, "-g")
    page = page_of("script", "clean.tcf")
    assert texts(page, "#verdict.good h1") == ["Passed"]
    reach = dict(enumerate(texts(page, ".file .reach"), 1))
    assert [reach[line] for line in [4, 8, 9, 10, 11]] == ["", "yes", "yes", "1/2", "never"]
    assert "3 of 4" in texts(page, "#coverage td")
    shares = [float(text.strip("<%")) for text in texts(page, ".file .work")]
    assert sum(shares) == pytest.approx(100, abs=0.5)
    page.locator("#busiest a").first.click()
    expect(page.locator("tr:target .line")).to_have_text("9")
    assert texts(page, "tr:target .work") == [f"{max(shares)}%"]
    assert texts(page, ".pipelines .name") == ["clean"]
    assert sorted(os.listdir(bench.folder)) == ["clean.spv", "clean.tcf", "report.html"]


def test_a_finding_without_a_line_is_shown_in_the_disassembly(bench, page_of):
    bench.shader("faulty", FAULTY)
    page = page_of("script", "faulty.tcf", "--check", "out-of-bounds")
    (instruction,) = texts(page, "mark")
    assert instruction.startswith("OpStore")
    page.locator(".finding .site a").click()
    expect(page.locator("tr:target")).to_be_visible()
    expect(page.locator("tr:target")).to_contain_text(instruction)
    assert texts(page, "tr:target .reach") == ["yes"]


def test_assembly_is_its_own_source(bench, page_of, root):
    source = shutil.copy(root / "cli/tests/scripts/double.spvasm", bench.folder)
    bench.script("overrun", commands("double.spvasm") + "DISPATCH 2 1 1\n")
    page = page_of("run", "--", "hornito", "script", "overrun.tcf")
    assert texts(page, ".file .title") == ["double.spvasm"]
    with open(source) as file:
        assert set(texts(page, "mark")) <= {line.strip() for line in file}
    assert texts(page, ".file .faulty .reach") == ["yes", "yes"]


def test_a_wgpu_app_has_its_wgsl_shown(bench, page_of):
    (bench.folder / "app.py").write_text(WGPU_APP)
    page = page_of("run", "--", "python", "app.py")
    assert texts(page, "#verdict li") == ["1 finding in 1 checked dispatch."]
    assert set(texts(page, "mark")) == {"data[0] = id;"}
    assert texts(page, ".file .title")[0] == "race.wgsl"
    assert texts(page, ".file .faulty .reach") == ["yes"]


WGPU_APP = '''
import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras
set_instance_extras(flags=["Debug"])
device = wgpu.gpu.request_adapter_sync().request_device_sync()
assert device.adapter.info["device"].startswith("Hornito")
module = device.create_shader_module(label="race.wgsl", code="""
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) id: u32) {
    data[0] = id;
}""")
pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
buffer = device.create_buffer(size=16, usage="STORAGE|COPY_SRC")
entries = [{"binding": 0, "resource": {"buffer": buffer}}]
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
encoder = device.create_command_encoder()
work = encoder.begin_compute_pass()
work.set_pipeline(pipeline)
work.set_bind_group(0, group)
work.dispatch_workgroups(1)
work.end()
device.queue.submit([encoder.finish()])
device.queue.read_buffer(buffer)
'''


def test_files_of_one_name_stay_apart_and_variants_of_one_file_are_one(bench, page_of):
    bench.compile("a", FAULTY, "-g", recorded="shader.comp")
    bench.compile("b", CLEAN, "-g", recorded="shader.comp")
    bench.compile("c", CLEAN, "-g", "-DOTHER", recorded="shader.comp")
    bench.script("all", "".join(commands(f"{name}.spv") for name in "abc"))
    faulty, clean = page_of("script", "all.tcf").locator(".file").all()
    assert (len(texts(faulty, ".faulty")), len(texts(faulty, ".missed"))) == (3, 0)
    assert (len(texts(clean, ".faulty")), len(texts(clean, ".missed"))) == (0, 1)
    assert "From modules" in texts(clean, ".facts")[0]


def test_a_file_that_a_module_only_names_is_not_shown(bench, page_of):
    extension = "#extension GL_GOOGLE_cpp_style_line_directive : require"
    directive = '#line 6 "private.h"'
    source = FAULTY.replace("void main", f"{extension}\n{directive}\nvoid main")
    bench.compile("faulty", source, "-g")
    # The embedded text then has no lines of that file.
    bench.patch("faulty", directive.encode(), len(directive) * b" ")
    (bench.folder / "private.h").write_text(20 * "a password\n")
    bench.script("faulty", commands("faulty.spv"))
    page = page_of("script", "faulty.tcf")
    assert "private.h:10" in texts(page, ".finding a")
    assert "password" not in page.content()


def test_a_sweep_has_its_table_and_findings_name_their_runs(bench, page_of):
    bench.shader("sized", SIZED, "-g")
    app = '"$0" script sized.tcf || true'
    page = page_of("run", "--subgroup-size", "8,32", "--", "sh", "-c", app, "hornito")
    rows = [texts(row, "td")[:-1] for row in page.locator("#sweep tbody tr").all()]
    assert rows == [
        ["8", "failed", "exit status 0", "1", "1", "A"],
        ["32", "ok", "exit status 0", "1", "0", "B"],
    ]
    expect(page.locator("#sweep pre")).to_contain_text("differs in 1 line")
    expect(page.locator(".finding .facts")).to_contain_text("with subgroup size 8")
    # Only the two runs together take both ways.
    assert texts(page, ".file .partly") == []


def test_what_users_wrote_stays_text(bench, page_of):
    source = FAULTY.replace("tile[3 - lid];", f"tile[3 - lid]; // {MARKUP} ZZZZ")
    bench.compile("faulty", source, "-g", recorded=f'"><b id=planted>{MARKUP}')
    # Some versions of glslang garble text that is not ASCII.
    bench.patch("faulty", b"ZZZZ", "\u202e\x1b".encode())
    bench.script("faulty", commands("faulty.spv", f'"{MARKUP}"'))
    app = 'echo "$1 $HORNITO_SUBGROUP_SIZE"; "$0" script faulty.tcf'
    arguments = ["--subgroup-size", "8,32", "--", "sh", "-c", app, "hornito", MARKUP]
    page = page_of("run", *arguments, java_script_enabled=True)
    assert page.locator("script, img, #planted").count() == 0
    for selector in ["mark", ".file .code", ".file .title", ".pipelines", "#sweep pre"]:
        assert any("<img src=x id=planted>&amp;" in text for text in texts(page, selector))
    expect(page.locator(".command")).to_contain_text("<img src=x id=planted>&amp;")
    assert page.title().startswith("Failed: sh -c")
    assert any(text.endswith(r"\u{202e}\u{1b}") for text in texts(page, "mark"))

    # Even a script that got into the page would not run.
    script = "Object.assign(document.createElement('script'), {text: 'window.ran = true'})"
    assert page.evaluate(f"document.body.append({script}), window.ran") is None


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_fits_a_phone_and_meets_the_rules_of_accessibility(bench, page_of, scheme):
    bench.compile("faulty", FAULTY.replace("lid;", f"lid; // {300 * 'x'}"), "-g")
    bench.compile("clean", CLEAN, "-g", recorded=30 * "long/" + 100 * "x")
    bench.script("all", commands("faulty.spv", 200 * "y") + commands("clean.spv"))
    arguments = ["--device", "default,amd", "--", "hornito", "script", "all.tcf"]
    page = page_of("run", *arguments, color_scheme=scheme, viewport=PHONE, java_script_enabled=True)
    assert not spills(page)
    red = page.evaluate(r"+getComputedStyle(document.body).backgroundColor.match(/\d+/)")
    assert (red < 128) == (scheme == "dark")
    page.evaluate(subprocess.check_output(["node", "-p", "require('axe-core').source"], text=True))
    violations = page.evaluate("axe.run()")["violations"]
    assert {rule["id"]: [node["html"] for node in rule["nodes"]] for rule in violations} == {}


def test_hundreds_of_findings_start_folded_and_links_unfold_them(bench, page_of):
    bench.compile("faulty", FAULTY + 300 * "// more\n", "-g")
    module = (bench.folder / "faulty.spv").read_bytes()
    for number in range(200):
        variant = module.replace(b"faulty.comp", b"f%05d.comp" % number)
        (bench.folder / f"{number}.spv").write_bytes(variant)
    bench.script("all", "".join(commands(f"{number}.spv") for number in range(200)))
    page = page_of("script", "all.tcf")
    assert (page.locator(".finding").count(), page.locator(".file").count()) == (400, 200)
    assert page.locator("details[open] tr").count() < 2000
    last = page.locator(".finding").last
    last.locator("summary").click()
    last.locator("a").first.click()
    expect(page.locator("tr:target")).to_be_in_viewport()
    expect(page.locator(".file:has(:target)")).to_contain_text("To keep this page small")
    assert (bench.folder / "report.html").stat().st_size < 8_000_000
