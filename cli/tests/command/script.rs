//! `hornito script`.

use std::fs::{self, File};

use crate::{Desk, assert_has, fixture, output, overrun};

const DOUBLE: &str = include_str!("../scripts/double.tcf");
const DOUBLED: &str = "\nBuffer 'values' (16 bytes):\n  values[0] = 2\n  values[1] = -4\n  \
                       values[2] = 6\n  values[3] = 8\n";
const SETUP: &str =
    "MODULE double.spvasm ENTRY main BUFFER v 16 SERIES INT32 1 1 DESCRIPTOR_SET 0 0 0 v\n";

#[test]
fn a_script_comes_from_a_file_or_standard_input() {
    let desk = Desk::new();
    let expected = (0, DOUBLED.into(), String::new());
    assert_eq!(desk.script(DOUBLE), expected);
    assert_eq!(
        output(
            desk.command(&["script"])
                .stdin(File::open(desk.path("test.tcf")).unwrap())
        ),
        expected
    );
    assert_eq!(
        output(
            desk.command(&["script"])
                .arg(desk.path("test.tcf"))
                .current_dir("/")
        ),
        expected
    );
}

#[test]
fn dumps_are_laid_out_as_talvos_has_them() {
    let script = "BUFFER a 20 SERIES FLOAT 0.5 1e6 BUFFER b 5 DATA INT8 -1 2 3 4 0xa0
        DUMP FLOATv3 a DUMP UINT16 b DUMP INT8v2 b DUMP RAW b";
    let expected = "
Buffer 'a' (20 bytes):
  a[0] = (0.5, 1e+06, 2e+06, 3e+06)
  a[1] = (4e+06, )

Buffer 'b' (5 bytes):
  b[0] = 767
  b[1] = 1027

Buffer 'b' (5 bytes):
  b[0] = (-1, 2)
  b[1] = (3, 4)
  b[2] = (-96, )

   2000000000000: FF 02 03 04
   2000000000004: A0
";
    assert_eq!(
        Desk::new().script(script),
        (0, expected.into(), String::new())
    );
}

#[test]
fn loops_nest_and_constants_hold_until_they_are_changed() {
    let body = "LOOP 2 LOOP 3 DISPATCH 1 1 1 ENDLOOP SPECIALIZE 7 INT32 -1 ENDLOOP DUMP INT32v4 v";
    assert_has(
        &Desk::new().script(&format!("{SETUP}{body}")).1,
        &["v[0] = (-8, -16, -24, -32)"],
    );
}

#[test]
fn large_buffers_are_filled_saved_and_read_whole() {
    let desk = Desk::new();
    let script =
        "BUFFER a 200002 SERIES UINT32 0 3 SAVE a a.bin BUFFER b 200002 BINFILE a.bin SAVE b b.bin
        BUFFER c 200000 FILL UINT16 0x0102 SAVE c c.bin";
    assert_eq!(desk.script(script).0, 0);
    let series: Vec<_> = (0u32..)
        .flat_map(|it| (3 * it).to_le_bytes())
        .take(200002)
        .collect();
    assert!(fs::read(desk.path("b.bin")).unwrap() == series);
    assert!(fs::read(desk.path("c.bin")).unwrap() == [2, 1].repeat(100000));
}

#[test]
fn a_mistake_is_named_with_its_file_and_line() {
    let desk = Desk::new();
    for (line, expected) in [
        ("dump INT32 v", "commands are written in capitals"),
        (
            "BUFFER a 8 DATA INT32 1 2 3",
            "`3` is not a command: the one before it already has all its values",
        ),
        (
            "BUFFER a 8 DATA INT32 1",
            "expected value 2 of 2, of type INT32, found `DUMP`",
        ),
        ("BUFFER a 8 FILL FLOAT 1,5", "found `1,5`"),
        ("BUFFER a 8 FILL INT8 200", "of type INT8, found `200`"),
        ("BUFFER a -8 FILL INT8 0", "expected the buffer's size"),
        ("BUFFER a 5000000000 FILL INT8 0", "cannot allocate"),
        ("BUFFER v 4 FILL INT32 0", "the name `v` is already taken"),
        (
            "BUFFER a 8 IN v 12",
            "8 bytes at offset 12 do not fit in `v`",
        ),
        ("BUFFER a 8 BINFILE missing", "cannot open `missing`"),
        (
            "BUFFER a 8000 BINFILE test.tcf",
            "has fewer than 8000 bytes",
        ),
        ("ALLOCATION a 8 0x500000000", "is taken"),
        ("DESCRIPTOR_SET 0 0 0 w", "found `w`"),
        ("DESCRIPTOR_SET 0 0 0 v WITH v", "`v` is not an image"),
        ("DISPATCH 1 1", "expected the workgroup count in z"),
        ("DUMP INT32v0 v", "found `INT32v0`"),
        ("ENTRY other", "it has [\"main\"]"),
        (
            "EXPECT v DATA INT32 1 2 3 5",
            "`v` differs in 1 of its 16 bytes: byte 12 is 0x04, not 0x05",
        ),
        ("IMAGE a RGBA8 1 1 1", "found `RGBA8`"),
        ("LOOP 0", "a loop count of 1 or more"),
        ("LOOP 2", "this LOOP has no ENDLOOP"),
        ("ENDLOOP", "this ENDLOOP has no LOOP"),
        (
            "MODULE test.tcf",
            "test.tcf:1: expected an instruction, found `MODULE`",
        ),
        ("MODULE \"open", "a closing quote is missing"),
        ("MODULE \"my shaders\\a.spv\"", "`\\a` is no escape"),
        ("MODULE /dev/zero", "it is larger than 256 MiB"),
        ("OpCapability Shader", "this is SPIR-V and not a script"),
        ("// comment", "comments start with `#`"),
        (
            "PUSH_CONSTANTS 250 8 FILL INT8 0",
            "exceed the limit of 256",
        ),
        ("SPECIALIZE 8 INT32 0", "no constant with the SpecId 8"),
        ("SPECIALIZE 7 INT64 0", "has the type INT32"),
        ("VERSION 1000", "format version 1000"),
    ] {
        let (code, _, message) = desk.script(&format!("{SETUP}# comment\n{line}\n\nDUMP INT32 v"));
        assert_eq!(code, 1, "{line}");
        assert_has(&message, &["hornito: error: test.tcf:3: ", expected]);
    }
    assert_has(&desk.script("DISPATCH 1 1 1").2, &["needs a MODULE"]);
    assert_has(
        &desk.script("MODULE double.spvasm DISPATCH 1 1 1").2,
        &["needs an ENTRY"],
    );
    assert_has(
        &desk.script("BUFFER a\n\n").2,
        &["test.tcf:1: expected the buffer's size in bytes, but the script ends"],
    );
}

#[test]
fn a_file_that_is_no_script_is_called_what_it_is() {
    let desk = Desk::new();
    let (code, _, message) = output(
        desk.command(&["debug"])
            .arg(fixture("version-1/dispatch-1.data/module.spv")),
    );
    assert_eq!(code, 1);
    assert_has(&message, &["module.spv`: this is SPIR-V and not a script"]);
    assert_has(
        &desk.script("# nothing\n").2,
        &["warning: the script has no commands"],
    );
}

#[test]
fn a_finding_names_the_assembly_and_fails_the_script_on_request() {
    let desk = Desk::new();
    let (code, dumps, findings) = desk.script(&overrun());
    assert_eq!((code, dumps.as_str()), (0, DOUBLED));
    assert_has(
        &findings,
        &[
            "out-of-bounds: ",
            "--> double.spvasm:32",
            "%value = OpLoad %int %cell",
        ],
    );
    assert_eq!(desk.run("script test.tcf --fail-on-findings").0, 1);
    assert_eq!(
        desk.run("script test.tcf --fail-on-findings --profile").0,
        1
    );
    assert_eq!(
        desk.run("script test.tcf --check none"),
        (0, DOUBLED.into(), String::new())
    );
}

#[test]
fn colour_needs_a_terminal_or_a_request_and_yields_to_no_color() {
    let desk = Desk::new();
    desk.write("test.tcf", overrun());
    for (flag, variables, expected) in [
        ("auto", &[][..], false),
        ("always", &[], true),
        ("auto", &["CLICOLOR_FORCE"], true),
        ("auto", &["CLICOLOR_FORCE", "NO_COLOR"], false),
    ] {
        let mut command = desk.command(&["script", "--color", flag, "test.tcf"]);
        let (_, _, findings) = output(command.envs(variables.iter().map(|name| (name, "1"))));
        assert_eq!(findings.contains('\x1b'), expected, "{flag} {variables:?}");
    }
}

#[test]
fn files_mean_the_same_however_they_were_saved() {
    let forms: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{}", text.trim_end()).into(),
        |text| format!("\n \n{}", text.replace("\n", " \n\t\n").replace("  ", "\t")).into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    let desk = Desk::new();
    let module = desk
        .read("double.spvasm")
        .replace("%value ", "%值 ")
        .replace("\"main\"", "\"début\"");
    let script = DOUBLE
        .replace("double.spvasm", "\"größe #1.spvasm\"")
        .replace("main", "début")
        .replace("values", "值");
    for form in forms {
        desk.write("größe #1.spvasm", form(&module));
        desk.write("é.tcf", form(&script));
        assert_eq!(
            desk.run("script é.tcf"),
            (0, DOUBLED.replace("values", "值"), String::new())
        );
    }
}

#[test]
fn a_remainder_has_the_sign_of_its_dividend() {
    let desk = Desk::new();
    let module = desk.read("double.spvasm").replace(
        "%zero =",
        "%float = OpTypeFloat 32\n%two = OpConstant %float 2\n%zero =",
    );
    let remainder =
        "%a = OpBitcast %float %value\n%b = OpFRem %float %a %two\n%result = OpBitcast %int %b";
    desk.write(
        "double.spvasm",
        module.replace("%result = OpIMul %int %value %factor", remainder),
    );
    let (_, dump, _) = desk.script(&format!(
        "{SETUP}WRITE v 0 16 DATA FLOAT -4 4 -3 3 DISPATCH 1 1 1 DUMP FLOATv4 v"
    ));
    assert_has(&dump, &["(-0, 0, -1, 1)"]);
}

#[test]
fn colour_marks_a_findings_kind_and_margins_and_changes_no_text() {
    let desk = Desk::new();
    let (_, _, plain) = desk.script(&crate::overrun());
    let (_, _, coloured) = desk.run("script test.tcf --color always");
    let [red, blue, reset] = ["\x1b[1m\x1b[31m", "\x1b[1m\x1b[34m", "\x1b[0m"];
    let kind = format!("hornito: {red}out-of-bounds:{reset} ");
    assert_has(&coloured, &[&kind, &format!("\n{blue}  -->{reset} ")]);
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), plain);
}
