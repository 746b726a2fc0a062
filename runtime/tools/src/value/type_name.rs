//! The names of types, as the debugger shows them.

use hornito_runtime::observe::Outline;
use hornito_spirv::{Id, Op};

/// The name of a type: `int32` has no sign, `sint32` has one, and `float32v4` is a vector.
pub(crate) fn type_name(outline: &Outline, ty: Id, depth: u32) -> String {
    let Some(definition) = outline.module.definition(ty).ok().filter(|_| depth < 6) else {
        return outline.id_name(ty);
    };
    let name = |operand: usize| type_name(outline, definition.operand(operand), depth + 1);
    let list = |first: usize| {
        (first..definition.operands.len().min(64))
            .map(name)
            .collect::<Vec<_>>()
            .join(",")
    };
    let length = outline
        .lowered
        .types
        .sequence(ty)
        .map_or(0, |sequence| sequence.1);
    match definition.op {
        Op::TypeInt => format!(
            "{}int{}",
            if definition.operand(1) != 0 { "s" } else { "" },
            definition.operand(0)
        ),
        Op::TypeFloat => match definition.encoding() {
            Some(encoding) => encoding.name().into(),
            None => format!("float{}", definition.operand(0)),
        },
        Op::TypeVector => format!("{}v{length}", name(0)),
        Op::TypeMatrix => format!("{}m{length}", name(0)),
        Op::TypeArray => format!("{}[{length}]", name(0)),
        Op::TypeRuntimeArray => format!("{}[]", name(0)),
        Op::TypeStruct => {
            format!(
                "struct {}",
                outline
                    .module
                    .given_name(ty)
                    .unwrap_or_else(|| format!("{{{}}}", list(0)))
            )
        }
        Op::TypePointer => format!("{}*", name(1)),
        Op::TypeFunction => format!("{} function ({})", name(0), list(1)),
        op => format!("{op:?}").trim_start_matches("Type").to_lowercase(),
    }
}
