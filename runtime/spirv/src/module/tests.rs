//! Modules that are read from assembly.

use super::Module;
use crate::assemble::assemble;

const MODULE: &str = "OpCapability Shader
    OpMemoryModel Logical GLSL450
    %void = OpTypeVoid
    %größe = OpTypeInt 8 1
    %type = OpTypeFunction %void
    %1 = OpFunction %void None %type
    %entry = OpLabel
    OpReturn
    OpFunctionEnd";

#[test]
fn a_mistake_is_named_with_its_file_and_line() {
    for (line, expected) in [
        ("OpFoo", "there is no instruction `OpFoo`"),
        ("%x = OpReturn", "OpReturn has no result"),
        ("OpTypeBool", "OpTypeBool needs a result"),
        ("%void = OpTypeBool", "`%void` is already defined on line 3"),
        (
            "%x = OpConstant %größe 128",
            "expected a signed integer of 8 bits, found `128`",
        ),
        ("%x = OpConstant %void 1", "this literal's type is not"),
        (
            "%x = OpTypeVector %größe",
            "OpTypeVector lacks an operand: a number",
        ),
        (
            "%x = OpTypeBool 1",
            "expected the end of OpTypeBool, found `1`",
        ),
        (
            "%x = OpTypePointer Nowhere %void",
            "expected a name from StorageClass, found `Nowhere`",
        ),
        (
            "%x = OpTypePointer Private %missing",
            "OpTypePointer uses %missing, which is never defined",
        ),
        ("OpName %void \"open", "this string has no closing quote"),
        ("#version 450", "expected an instruction, found `#version`"),
    ] {
        let text = MODULE.replace("%type =", &format!("{line}\n%type ="));
        let error = Module::read("a.spvasm", text.as_bytes())
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(&format!("a.spvasm:5: {expected}")),
            "{line}: {error}"
        );
    }
}

#[test]
fn a_module_keeps_its_names_and_lines_however_its_file_was_saved() {
    let windows = format!(
        "\u{feff}{}",
        MODULE.replace('\n', "\r\n").replace(' ', "\t")
    );
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [MODULE.into(), windows.into_bytes(), wide] {
        let module = Module::read("a.spvasm", &bytes).unwrap();
        assert_eq!(module.words, assemble("", MODULE.into()).unwrap().0);
        assert_eq!([1, 3].map(|id| module.name(id)), ["%1", "%größe"]);
        assert_eq!(module.source_line(7).map(|it| it.line), Some(8));
    }
}
