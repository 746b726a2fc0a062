//! Shader text to SPIR-V, through the installed Khronos tools.
//!
//! Starting glslang takes longer than most cases, so modules are kept in `cts-shaders-v1` beside
//! the executable, each with its source, under a hash of the source and the command.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{Capability, ExecutionMode, Op, StorageClass};

use super::{Outcome, tools};

const HEADER_WORDS: usize = 5;
/// An instruction's first word has its opcode in the low half, and its length in the high half.
const OPCODE_MASK: u32 = 0xffff;

const GLSL_PRELUDE: &str = "#version 460
#extension GL_ARB_sparse_texture2 : require
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_null_initializer : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_realtime_clock : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_EXT_shared_memory_block : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
#define gid gl_GlobalInvocationID.x
#define lid gl_LocalInvocationID.x
#define wid gl_WorkGroupID.x
";

/// Compiles a compute shader, given without its `#version` and `#extension` lines, to SPIR-V 1.5.
pub fn glsl(source: &str) -> Outcome<Vec<u32>> {
    glsl_with(
        &["--target-env", "vulkan1.2"],
        &format!("{GLSL_PRELUDE}{source}"),
    )
}

/// As [`glsl`], with `debugPrintfEXT` and with the source's text. Its lines are numbered from 1.
pub fn glsl_with_lines(source: &str) -> Outcome<Vec<u32>> {
    let source =
        format!("{GLSL_PRELUDE}#extension GL_EXT_debug_printf : require\n#line 1\n{source}");
    glsl_with(&["--target-env", "vulkan1.2", "-g"], &source)
}

/// Compiles a whole compute shader with the given arguments to glslang.
pub fn glsl_with(arguments: &[&str], source: &str) -> Outcome<Vec<u32>> {
    translate("glslangValidator", arguments, "comp", source.as_bytes())
}

/// Assembles SPIR-V 1.5, including the instructions and capabilities that are newer than Debian
/// 12's assembler.
pub fn assemble(source: &str) -> Outcome<Vec<u32>> {
    let words = translate(
        "spirv-as",
        &["--target-env", "vulkan1.2"],
        "spvasm",
        spell_out(source).as_bytes(),
    )?;
    let kept = instructions(&words)
        .map(|(_, instruction)| instruction)
        .filter(|instruction| !is(instruction, Op::Nop));
    Ok(words[..HEADER_WORDS]
        .iter()
        .chain(kept.flatten())
        .copied()
        .collect())
}

/// Rewrites what an old `spirv-as` does not know into its syntax for raw words, `!NUMBER`. That
/// covers every capability, and the instructions whose names hold one of `RECENT`.
///
/// The assembler would take a raw instruction for more operands of the instruction before it. An
/// `OpNop` goes between the two, and [`assemble`] removes it again.
fn spell_out(source: &str) -> String {
    const RECENT: &[&str] = &[
        "CooperativeMatrix",
        "QuadAll",
        "QuadAny",
        "Tensor",
        "Untyped",
        "TypeBufferEXT",
        "BufferPointerEXT",
        "DecorateIdEXT",
        "Replicate",
    ];
    let mut tokens = source.split_whitespace().collect::<Vec<_>>().into_iter();
    let starts_instruction = |rest: &[&str]| rest[0].starts_with("Op") || rest.get(1) == Some(&"=");
    let mut text = Vec::<String>::new();
    while let Some(token) = tokens.next() {
        let name = token
            .strip_prefix("Op")
            .filter(|name| RECENT.iter().any(|recent| name.contains(recent)));
        let Some(row) =
            name.and_then(|name| INSTRUCTION_TABLE.iter().find(|row| row.opname == name))
        else {
            let capability = token
                .parse::<Capability>()
                .ok()
                .filter(|_| text.last().is_some_and(|last| last == "OpCapability"));
            text.push(capability.map_or(token.into(), |known| format!("!{}", known as u32)));
            continue;
        };
        let rest = tokens.as_slice();
        let count = (0..rest.len())
            .take_while(|&at| !starts_instruction(&rest[at..]))
            .count();
        let word = |token: &str| {
            token
                .parse::<StorageClass>()
                .map_or(token.into(), |class| (class as u32).to_string())
        };
        let mut operands: Vec<String> = tokens.by_ref().take(count).map(word).collect();
        if text.pop_if(|last| last == "=").is_some() {
            let has_type = row.operands[0].kind == OperandKind::IdResultType;
            operands.insert(has_type.into(), text.pop().unwrap_or_default());
        }
        text.push(format!(
            "\nOpNop !{} {}\n",
            (operands.len() as u32 + 1) << 16 | row.opcode as u32,
            operands.join(" ")
        ));
    }
    text.join(" ")
}

/// Optimises a module, which brings it into the SSA form that other front ends emit.
pub fn optimize(words: &[u32]) -> Outcome<Vec<u32>> {
    translate("spirv-opt", &["-O"], "input", bytemuck::cast_slice(words))
}

/// Fails unless the module is valid.
pub fn validate(words: &[u32]) -> Outcome<Vec<u32>> {
    translate(
        "spirv-opt",
        &["--target-env=vulkan1.2", "--scalar-block-layout"],
        "input",
        bytemuck::cast_slice(words),
    )
}

/// Runs `tool` on `source`, unless the cache has its result. `extension` is that of the input file.
fn translate(tool: &str, arguments: &[&str], extension: &str, source: &[u8]) -> Outcome<Vec<u32>> {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let mut hasher = DefaultHasher::new();
    (tool, arguments, source).hash(&mut hasher);
    let directory = env::current_exe()?.with_file_name("cts-shaders-v1");
    let module = directory.join(format!("{:016x}.spv", hasher.finish()));
    if !module.exists() {
        // Other threads and processes may be making the same module, so files get their names only
        // when complete.
        let unique = format!(
            "{}-{}",
            std::process::id(),
            CALLS.fetch_add(1, Ordering::Relaxed)
        );
        let scratch = module.with_extension(unique);
        let input = module.with_extension(extension);
        fs::create_dir_all(&directory)?;
        fs::write(&scratch, source)?;
        fs::rename(&scratch, &input)?;
        tools::run(tool, arguments, &input, &scratch)?;
        fs::rename(&scratch, &module)?;
    }
    if env::var_os("CTS_SHOW_SHADERS").is_some() {
        eprintln!(
            "{} -> {}",
            module.with_extension(extension).display(),
            module.display()
        );
    }
    Ok(bytemuck::pod_collect_to_vec(&fs::read(module)?))
}

/// The position and words of each instruction of a well-formed module.
fn instructions(words: &[u32]) -> impl Iterator<Item = (usize, &[u32])> {
    let at = |start: usize| {
        Some((
            start,
            words.get(start..start + (*words.get(start)? >> 16) as usize)?,
        ))
    };
    std::iter::successors(at(HEADER_WORDS), move |(start, instruction)| {
        at(start + instruction.len())
    })
}

fn is(instruction: &[u32], op: Op) -> bool {
    instruction[0] & OPCODE_MASK == op as u32
}

pub(super) fn capabilities(words: &[u32]) -> impl Iterator<Item = Capability> {
    let declarations =
        instructions(words).take_while(|(_, instruction)| is(instruction, Op::Capability));
    declarations.filter_map(|(_, instruction)| Capability::from_u32(instruction[1]))
}

/// Asks for maximal reconvergence in a module with one entry point. Debian 12's tools predate the
/// mode.
pub fn reconverge_maximally(words: &mut Vec<u32>) {
    let encode = |op: Op, operands: &[u32]| {
        [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat()
    };
    let (start, entry) = instructions(words)
        .find(|(_, i)| is(i, Op::EntryPoint))
        .expect("an entry point");
    let mode = encode(
        Op::ExecutionMode,
        &[entry[2], ExecutionMode::MaximallyReconvergesKHR as u32],
    );
    let modes = start + entry.len();
    let extensions = HEADER_WORDS + 2 * capabilities(words).count();
    words.splice(modes..modes, mode);
    let name = bytemuck::pod_collect_to_vec(c"SPV_KHR_maximal_reconvergence".to_bytes_with_nul());
    words.splice(extensions..extensions, encode(Op::Extension, &name));
}
