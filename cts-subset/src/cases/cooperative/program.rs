//! Shaders for `VK_NV_cooperative_matrix2`, which Debian 12's glslang cannot compile.

use std::collections::BTreeSet;

use crate::harness::{Gpu, Kernel, Outcome, compile};

/// The invocations that hold a matrix.
#[derive(Clone, Copy)]
pub enum Holders {
    /// A subgroup of this size.
    Subgroup(u32),
    /// A workgroup of this size.
    Workgroup(u32),
}

impl Holders {
    pub fn name(self) -> String {
        match self {
            Self::Subgroup(size) => format!("subgroup{size}"),
            Self::Workgroup(size) => format!("workgroup{size}"),
        }
    }

    /// As SPIR-V numbers it.
    pub fn scope(self) -> u32 {
        match self {
            Self::Subgroup(_) => 3,
            Self::Workgroup(_) => 2,
        }
    }

    pub fn count(self) -> u32 {
        let (Self::Subgroup(count) | Self::Workgroup(count)) = self;
        count
    }

    pub fn kernel(self, source: &str) -> Outcome<Kernel> {
        let kernel = Kernel::new(compile::assemble(source)?);
        Ok(match self {
            Self::Subgroup(size) => kernel.subgroup_size(size),
            Self::Workgroup(_) => kernel,
        })
    }
}

/// The parts of a shader, in SPIR-V's assembly, that runs as one workgroup with one matrix's holders.
///
/// They can use the types `%uint`, `%float`, `%half` and `%bool`, and `%scope`, `%lid`, and `%from`
/// and `%to`, which point to the first words of the two buffers. `%n5` is the constant 5, and so on.
#[derive(Default)]
pub struct Program {
    pub decorations: String,
    pub declarations: String,
    /// Declares the variables of `main`.
    pub variables: String,
    pub body: String,
    /// They can have the type `%Combine`, `%Map` or `%Decode`. The last takes a `%block`.
    pub functions: String,
    /// The global variables among the declarations.
    pub interface: String,
}

impl Program {
    /// `features` are those that it needs besides flexible dimensions.
    pub fn kernel(
        &self,
        gpu: &Gpu,
        holders: Holders,
        features: &[&'static str],
    ) -> Outcome<Kernel> {
        let Self {
            decorations,
            declarations,
            variables,
            body,
            functions,
            interface,
        } = self;
        gpu.require("cooperative_matrix_flexible_dimensions")?;
        if let Holders::Workgroup(_) = holders {
            gpu.require("cooperative_matrix_workgroup_scope")?;
        }
        let mut capabilities = String::new();
        for &feature in features {
            gpu.require(feature)?;
            capabilities += match feature {
                "cooperative_matrix_reductions" => "OpCapability CooperativeMatrixReductionsNV ",
                "cooperative_matrix_conversions" => "OpCapability CooperativeMatrixConversionsNV ",
                "cooperative_matrix_per_element_operations" => {
                    "OpCapability CooperativeMatrixPerElementOperationsNV "
                }
                "cooperative_matrix_block_loads" => "OpCapability CooperativeMatrixBlockLoadsNV ",
                _ => {
                    "OpCapability TensorAddressingNV OpCapability CooperativeMatrixTensorAddressingNV "
                }
            };
        }
        let words = [declarations, body, functions]
            .into_iter()
            .flat_map(|it| it.split_whitespace());
        let numbers: BTreeSet<u32> = words
            .filter_map(|word| word.strip_prefix("%n")?.parse().ok())
            .chain([0, 2])
            .collect();
        let constants: Vec<_> = numbers
            .iter()
            .map(|it| format!("%n{it} = OpConstant %uint {it}"))
            .collect();
        let (constants, scope, count) = (constants.join(" "), holders.scope(), holders.count());
        holders.kernel(&format!(
            r#"OpCapability Shader OpCapability VulkanMemoryModel OpCapability Float16
            OpCapability PhysicalStorageBufferAddresses OpCapability CooperativeMatrixKHR {capabilities}
            OpExtension "SPV_KHR_cooperative_matrix" OpExtension "SPV_NV_cooperative_matrix2"
            OpExtension "SPV_NV_tensor_addressing" OpMemoryModel PhysicalStorageBuffer64 Vulkan
            OpEntryPoint GLCompute %main "main" %src %dst %index {interface}
            OpExecutionMode %main LocalSize {count} 1 1 OpName %src "src" OpName %dst "dst"
            OpDecorate %index BuiltIn LocalInvocationIndex OpDecorate %words ArrayStride 4
            OpDecorate %Buffer Block OpMemberDecorate %Buffer 0 Offset 0
            OpDecorate %src DescriptorSet 0 OpDecorate %src Binding 0 OpDecorate %dst DescriptorSet 0 OpDecorate %dst Binding 1
            OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0 OpMemberDecorate %Block 1 Offset 4 {decorations}
            %void = OpTypeVoid %Main = OpTypeFunction %void %bool = OpTypeBool
            %uint = OpTypeInt 32 0 %float = OpTypeFloat 32 %half = OpTypeFloat 16
            {constants} %scope = OpConstant %uint {scope} %true = OpConstantTrue %bool %false = OpConstantFalse %bool
            %words = OpTypeRuntimeArray %uint %Buffer = OpTypeStruct %words %pair = OpTypeArray %uint %n2
            %to_buffer = OpTypePointer StorageBuffer %Buffer %to_word = OpTypePointer StorageBuffer %uint
            %to_input = OpTypePointer Input %uint %to_own = OpTypePointer Function %uint
            %Block = OpTypeStruct %uint %uint %block = OpTypePointer PhysicalStorageBuffer %Block
            %to_field = OpTypePointer PhysicalStorageBuffer %uint
            %Combine = OpTypeFunction %uint %uint %uint %Map = OpTypeFunction %uint %uint %uint %uint %uint %uint
            %Decode = OpTypeFunction %uint %block %pair %pair
            %src = OpVariable %to_buffer StorageBuffer %dst = OpVariable %to_buffer StorageBuffer
            %index = OpVariable %to_input Input {declarations}
            %main = OpFunction %void None %Main %entry = OpLabel {variables} %lid = OpLoad %uint %index
            %from = OpAccessChain %to_word %src %n0 %n0 %to = OpAccessChain %to_word %dst %n0 %n0
            {body} OpReturn OpFunctionEnd {functions}"#
        ))
    }
}

/// Declares a matrix type of `%uint`. `role` is 0 for A, 1 for B and 2 for an accumulator.
pub fn matrix(name: &str, [rows, columns]: [u32; 2], role: u32) -> String {
    format!("%{name} = OpTypeCooperativeMatrixKHR %uint %scope %n{rows} %n{columns} %n{role} ")
}

/// The value of each element of a matrix, row by row.
pub fn elements([rows, columns]: [u32; 2], value: impl Fn(u32, u32) -> u32) -> Vec<u32> {
    (0..rows * columns)
        .map(|at| value(at / columns, at % columns))
        .collect()
}
