//! A litmus program as SPIR-V text. Step `n` is on line `n + 1`, and stores what it reads in the
//! buffer.

use std::fmt::Write;

use rspirv::spirv::{self, MemorySemantics};

use super::program::{
    Class, INVOCATIONS, Model, Op, Place, Qualifier, Scope, Semantics, Step, WORDS, WORKGROUP_SIZE,
};

const DECORATIONS: &str = r#"
    OpEntryPoint GLCompute %main "main" %ids %shared %buffer %coherent_buffer %image %coherent_image
    OpExecutionMode %main LocalSize WORKGROUP_SIZE 1 1
    %file = OpString "litmus"
    OpDecorate %ids BuiltIn GlobalInvocationId
    OpDecorate %Words ArrayStride 4 OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0
    OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 1
    OpDecorate %coherent_buffer DescriptorSet 0 OpDecorate %coherent_buffer Binding 1
    OpDecorate %image DescriptorSet 0 OpDecorate %image Binding 2
    OpDecorate %coherent_image DescriptorSet 0 OpDecorate %coherent_image Binding 2"#;

const DECLARATIONS: &str = "
    %void = OpTypeVoid %Main = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0
    %uvec2 = OpTypeVector %uint 2 %uvec3 = OpTypeVector %uint 3 %uvec4 = OpTypeVector %uint 4
    %length = OpConstant %uint WORDS %Array = OpTypeArray %uint %length %zeros = OpConstantNull %Array
    %Words = OpTypeRuntimeArray %uint %Block = OpTypeStruct %Words %Picture = OpTypeImage %uint 2D 0 0 0 2 R32ui
    %pIds = OpTypePointer Input %uvec3 %ids = OpVariable %pIds Input
    %pArray = OpTypePointer Workgroup %Array %shared = OpVariable %pArray Workgroup %zeros
    %pBlock = OpTypePointer StorageBuffer %Block
    %buffer = OpVariable %pBlock StorageBuffer %coherent_buffer = OpVariable %pBlock StorageBuffer
    %pPicture = OpTypePointer UniformConstant %Picture
    %image = OpVariable %pPicture UniformConstant %coherent_image = OpVariable %pPicture UniformConstant
    %pShared = OpTypePointer Workgroup %uint %pBuffer = OpTypePointer StorageBuffer %uint %pImage = OpTypePointer Image %uint";

/// A number that is unique to an invocation and a step. A write stores it, so a read can tell which
/// write it saw. A read saves what it saw in the buffer's word of that number.
pub fn stamp(step: usize, invocation: usize) -> usize {
    WORDS + step * INVOCATIONS + invocation
}

/// The module. `number` goes into it as an unused constant: the checker shows a finding only once
/// for each module, so equal programs must still give different modules.
pub fn text(model: Model, steps: &[Step], number: u64) -> String {
    let mut assembly = Assembly {
        model,
        constants: vec![number as u32],
        body: String::new(),
    };
    let one = assembly.constant(1);
    assembly.add(format!(
        "%all = OpLoad %uvec3 %ids %id = OpCompositeExtract %uint %all 0 %bit = OpShiftLeftLogical %uint {one} %id"
    ));
    steps
        .iter()
        .enumerate()
        .for_each(|(n, &step)| assembly.step(n, step));

    let [head, coherence] = match model {
        Model::Glsl => [
            "OpMemoryModel Logical GLSL450",
            "OpDecorate %coherent_buffer Coherent OpDecorate %coherent_image Coherent",
        ],
        Model::Vulkan => [
            "OpCapability VulkanMemoryModel OpCapability VulkanMemoryModelDeviceScope OpMemoryModel Logical Vulkan",
            "",
        ],
    };
    let decorations = DECORATIONS.replace("WORKGROUP_SIZE", &WORKGROUP_SIZE.to_string());
    let declarations = DECLARATIONS.replace("WORDS", &WORDS.to_string());
    let constants: String = assembly
        .constants
        .iter()
        .map(|value| format!("%n{value} = OpConstant %uint {value}\n"))
        .collect();
    format!(
        "OpCapability Shader {head} {decorations} {coherence} {declarations} {constants}
        %main = OpFunction %void None %Main %start = OpLabel {} OpReturn OpFunctionEnd",
        assembly.body
    )
}

struct Assembly {
    model: Model,
    constants: Vec<u32>,
    body: String,
}

impl Assembly {
    fn add(&mut self, instructions: String) {
        writeln!(self.body, "{instructions}").expect("a string takes any text");
    }

    fn constant(&mut self, value: u32) -> String {
        if !self.constants.contains(&value) {
            self.constants.push(value);
        }
        format!("%n{value}")
    }

    fn scope(&mut self, scope: Scope) -> String {
        self.constant(match scope {
            Scope::Subgroup => spirv::Scope::Subgroup,
            Scope::Workgroup => spirv::Scope::Workgroup,
            Scope::Device => spirv::Scope::Device,
        } as u32)
    }

    /// The two operands that every barrier and atomic has.
    fn ordering(&mut self, scope: Scope, semantics: Semantics) -> String {
        let mut bits = match (semantics.releases, semantics.acquires) {
            (true, true) => MemorySemantics::ACQUIRE_RELEASE,
            (true, false) => MemorySemantics::RELEASE,
            (false, true) => MemorySemantics::ACQUIRE,
            (false, false) => MemorySemantics::empty(),
        };
        bits.set(MemorySemantics::MAKE_AVAILABLE, semantics.makes_available);
        bits.set(MemorySemantics::MAKE_VISIBLE, semantics.makes_visible);
        bits.set(
            MemorySemantics::WORKGROUP_MEMORY,
            semantics.classes[Class::Shared as usize],
        );
        bits.set(
            MemorySemantics::UNIFORM_MEMORY,
            semantics.classes[Class::Buffer as usize],
        );
        bits.set(
            MemorySemantics::IMAGE_MEMORY,
            semantics.classes[Class::Image as usize],
        );
        format!("{} {}", self.scope(scope), self.constant(bits.bits()))
    }

    fn step(&mut self, n: usize, Step { who, op }: Step) {
        let [zero, mask, first_stamp] =
            [0, who.into(), stamp(n, 0) as u32].map(|value| self.constant(value));
        self.add(format!(
            "OpLine %file {} 0 %stamp{n} = OpIAdd %uint %id {first_stamp}",
            n + 1
        ));
        if who != u16::MAX {
            self.add(format!("%mine{n} = OpBitwiseAnd %uint %bit {mask} %runs{n} = OpINotEqual %bool %mine{n} {zero}"));
            self.add(format!(
                "OpSelectionMerge %end{n} None OpBranchConditional %runs{n} %then{n} %end{n}"
            ));
            self.add(format!("%then{n} = OpLabel OpLine %file {} 0", n + 1));
        }
        match op {
            Op::Plain {
                place,
                writes,
                qualifier,
            } => self.plain(n, place, writes, qualifier),
            Op::Atomic {
                place,
                reads,
                writes,
                scope,
                semantics,
            } => {
                self.pointer(n, place, "");
                let ordering = self.ordering(scope, semantics);
                self.add(match (reads, writes) {
                    (true, true) => {
                        format!("%read{n} = OpAtomicExchange %uint %at{n} {ordering} %stamp{n}")
                    }
                    (true, false) => format!("%read{n} = OpAtomicLoad %uint %at{n} {ordering}"),
                    (false, _) => format!("OpAtomicStore %at{n} {ordering} %stamp{n}"),
                });
            }
            Op::Barrier {
                execution,
                scope,
                semantics,
            } => {
                let name = execution.map_or("OpMemoryBarrier".into(), |execution| {
                    format!("OpControlBarrier {}", self.scope(execution))
                });
                let ordering = self.ordering(scope, semantics);
                self.add(format!("{name} {ordering}"));
            }
        }
        if matches!(
            op,
            Op::Plain { writes: false, .. } | Op::Atomic { reads: true, .. }
        ) {
            self.add(format!(
                "%out{n} = OpAccessChain %pBuffer %buffer {zero} %stamp{n} OpStore %out{n} %read{n}"
            ));
        }
        if who != u16::MAX {
            self.add(format!("OpBranch %end{n} %end{n} = OpLabel"));
        }
    }

    /// Defines `%at{n}`, and for an image `%xy{n}`. `prefix` picks the variable.
    fn pointer(&mut self, n: usize, Place { class, word }: Place, prefix: &str) {
        let [zero, word] = [0, word as u32].map(|value| self.constant(value));
        self.add(match class {
            Class::Shared => format!("%at{n} = OpAccessChain %pShared %shared {word}"),
            Class::Buffer => {
                format!("%at{n} = OpAccessChain %pBuffer %{prefix}buffer {zero} {word}")
            }
            Class::Image => format!(
                "%xy{n} = OpCompositeConstruct %uvec2 {word} {zero}
                %at{n} = OpImageTexelPointer %pImage %{prefix}image %xy{n} {zero}"
            ),
        });
    }

    fn plain(&mut self, n: usize, place: Place, writes: bool, qualifier: Qualifier) {
        let prefix = if self.model == Model::Glsl && qualifier != Qualifier::Private {
            "coherent_"
        } else {
            ""
        };
        self.pointer(n, place, prefix);
        let noun = if place.class == Class::Image {
            "Texel"
        } else {
            "Pointer"
        };
        let operands = match qualifier {
            _ if self.model == Model::Glsl => String::new(),
            Qualifier::Private => String::new(),
            Qualifier::NonPrivate => format!("NonPrivate{noun}"),
            Qualifier::Coherent(scope) => {
                format!(
                    "Make{noun}{}|NonPrivate{noun} {}",
                    if writes { "Available" } else { "Visible" },
                    self.scope(scope)
                )
            }
        };
        let picture = format!("%picture{n} = OpLoad %Picture %{prefix}image");
        self.add(match (place.class, writes) {
            (Class::Image, true) => {
                format!("{picture} OpImageWrite %picture{n} %xy{n} %stamp{n} {operands}")
            }
            (Class::Image, false) => format!(
                "{picture} %texel{n} = OpImageRead %uvec4 %picture{n} %xy{n} {operands}
                %read{n} = OpCompositeExtract %uint %texel{n} 0"
            ),
            (_, true) => format!("OpStore %at{n} %stamp{n} {operands}"),
            (_, false) => format!("%read{n} = OpLoad %uint %at{n} {operands}"),
        });
    }
}
