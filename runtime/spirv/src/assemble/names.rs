//! Looks up the names of instructions and enumerants in Khronos's grammar.

use std::sync::LazyLock;

use rspirv::dr::Operand;
use rspirv::grammar::opencl_debuginfo_100::ExtOperandKind;
use rspirv::grammar::{
    ExtInstOp, INSTRUCTION_TABLE, Instruction, InstructionTable, LogicalOperand, OperandKind,
    ext_inst_table,
};
use rspirv::spirv;
use rustc_hash::FxHashMap;

use super::number::LiteralType;

pub(super) type Set = &'static InstructionTable<ExtInstOp>;

/// A name without the vendor's suffix, which changes when an extension is promoted.
fn stem(name: &str) -> &str {
    ["KHR", "EXT", "GOOGLE", "INTEL", "ALTERA", "NV"]
        .iter()
        .find_map(|it| name.strip_suffix(it))
        .unwrap_or(name)
}

/// The instruction whose name, after `Op`, is `name`.
pub(super) fn instruction(name: &str) -> Option<&'static Instruction<'static>> {
    static ROWS: LazyLock<FxHashMap<&str, &Instruction>> = LazyLock::new(|| {
        INSTRUCTION_TABLE
            .iter()
            .map(|row| (row.opname, row))
            .collect()
    });
    let renamed = || {
        INSTRUCTION_TABLE
            .iter()
            .find(|row| stem(name) != name && stem(row.opname) == stem(name))
    };
    ROWS.get(name).copied().or_else(renamed)
}

/// Later versions of a set keep the instructions of the earlier ones.
pub(super) fn set(name: &str) -> Option<Set> {
    let unversioned = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    ext_inst_table(name)
        .or_else(|| ext_inst_table(unversioned))
        .or_else(|| ext_inst_table(&format!("{unversioned}.100")))
}

/// rspirv spells the grammar's `ConstOffset` as `CONST_OFFSET`.
fn mask(text: &str, bits: impl Iterator<Item = (&'static str, u32)>) -> Option<u32> {
    let bits: Vec<_> = bits
        .map(|(name, bit)| (name.replace('_', ""), bit))
        .chain([("None".into(), 0)])
        .collect();
    let bit = |name| {
        bits.iter()
            .find(|(known, _)| stem(known).eq_ignore_ascii_case(stem(name)))
            .map(|&(_, bit)| bit)
    };
    text.split('|')
        .try_fold(0, |mask, name| Some(mask | bit(name)?))
}

macro_rules! enumerants {
    (values: $($value:ident)*; masks: $($mask:ident)*;) => {
        fn by_name(kind: OperandKind, text: &str) -> Option<u32> {
            match kind {
                $(OperandKind::$value => text.parse::<spirv::$value>().ok().map(|it| it as u32),)*
                $(OperandKind::$mask => {
                    let names = spirv::$mask::all().iter_names();
                    mask(text, names.map(|(name, flag)| (name, flag.bits())))
                })*
                OperandKind::Dim => {
                    format!("Dim{text}").parse::<spirv::Dim>().ok().map(|dim| dim as u32)
                }
                OperandKind::OpenclDebuginfo100(kind) => debug_enumerant(kind, text),
                _ => None,
            }
        }

        /// The operands that an enumerant brings with it. A mask's come in the order of its bits.
        pub(super) fn parameters(kind: OperandKind, value: u32) -> Vec<LogicalOperand> {
            let bits = (0..u32::BITS).map(|bit| value & 1 << bit).filter(|&bit| bit != 0);
            let operands: Vec<Operand> = match kind {
                $(OperandKind::$value => {
                    spirv::$value::from_u32(value).map(Operand::$value).into_iter().collect()
                })*
                $(OperandKind::$mask => {
                    bits.filter_map(spirv::$mask::from_bits).map(Operand::$mask).collect()
                })*
                _ => Vec::new(),
            };
            operands.iter().flat_map(Operand::additional_operands).collect()
        }
    };
}

enumerants! {
    values: SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass SamplerAddressingMode
        SamplerFilterMode ImageFormat FPRoundingMode FPDenormMode QuantizationModes FPOperationMode OverflowModes
        LinkageType AccessQualifier HostAccessQualifier FunctionParameterAttribute Decoration BuiltIn GroupOperation
        Capability PackedVectorFormat InitializationModeQualifier LoadCacheControl StoreCacheControl
        NamedMaximumNumberOfRegisters FPEncoding;
    masks: ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl MemoryAccess RawAccessChainOperands
        CooperativeMatrixOperands CooperativeMatrixReduce TensorAddressingOperands MatrixMultiplyAccumulateOperands
        TensorOperands;
}

/// The value of an enumerant or a mask. A number may stand for either.
pub(super) fn enumerant(kind: OperandKind, text: &str) -> Option<u32> {
    by_name(kind, text).or_else(|| Some(LiteralType::WORD.parse(text)? as u32))
}

/// rspirv has no table for the enumerants of `OpenCL.DebugInfo.100`, which DXC emits.
fn debug_enumerant(kind: ExtOperandKind, text: &str) -> Option<u32> {
    const FLAGS: &str = "FlagIsProtected FlagIsPrivate FlagIsLocal FlagIsDefinition FlagFwdDecl \
        FlagArtificial FlagExplicit FlagPrototyped FlagObjectPointer FlagStaticMember \
        FlagIndirectVariable FlagLValueReference FlagRValueReference FlagIsOptimized \
        FlagIsEnumClass FlagTypePassByValue FlagTypePassByReference";
    let names = match kind {
        ExtOperandKind::DebugInfoFlags => {
            return mask(
                text,
                FLAGS
                    .split(' ')
                    .zip(0..)
                    .map(|(name, bit)| (name, 1 << bit))
                    .chain([("FlagIsPublic", 3)]),
            );
        }
        ExtOperandKind::DebugBaseTypeAttributeEncoding => {
            "Unspecified Address Boolean Float Signed SignedChar Unsigned UnsignedChar"
        }
        ExtOperandKind::DebugCompositeType => "Class Structure Union",
        ExtOperandKind::DebugTypeQualifier => "ConstType VolatileType RestrictType AtomicType",
        ExtOperandKind::DebugOperation => {
            "Deref Plus Minus PlusUconst BitPiece Swap Xderef StackValue Constu Fragment"
        }
        ExtOperandKind::DebugImportedEntity => "ImportedModule ImportedDeclaration",
    };
    names
        .split(' ')
        .position(|name| name == text)
        .map(|value| value as u32)
}
