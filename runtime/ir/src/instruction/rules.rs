//! The checks that are a condition on an invocation's own values.
//! To add one, add a row here, and call [`Builder::check`](crate::Builder::check) where the
//! condition is known: in the compiler's `lower/probe.rs`, `passes/check_bounds.rs` or their
//! submodules. Its folding, its probe and its finding follow from the row.

use hornito_base::options::Kind as Check;

/// A row gives a rule's operands, its kind of finding, what the invocation did, and the message.
/// That may use the operands and `memory`, a phrase for what the instruction accesses if that is
/// known.
macro_rules! rules {
    ($memory:ident; $(
        $(#[$doc:meta])*
        $rule:ident($($operand:ident),*): $kind:ident, $action:literal, $message:expr;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Rule {
            $($(#[$doc])* $rule,)*
        }

        impl Rule {
            pub fn kind(self) -> Check {
                match self {
                    $(Self::$rule => Check::$kind,)*
                }
            }

            /// The action and the message.
            pub fn describe(
                self,
                $memory: Option<&str>,
                operands: &[u32],
            ) -> (&'static str, String) {
                match (self, operands) {
                    $((Self::$rule, &[$($operand),*]) => ($action, $message),)*
                    _ => unreachable!("{self:?} was given {} operands", operands.len()),
                }
            }
        }
    };
}

rules! {
    memory;
    /// An index into an array, a matrix or a vector is less than its length.
    Index(index, length): OutOfBounds, "indexed",
        format!("index {} into {}, whose length is {length}", index as i32, memory.unwrap_or("a vector"));
    /// A coordinate or level that a WGSL compiler has clamped was inside its image.
    Coordinate(coordinate, extent): OutOfBounds, "read",
        format!(
            "coordinate or level {} of {}, whose extent there is {extent}",
            coordinate as i32,
            memory.unwrap_or("an image"),
        );
    /// The offset of an element of a runtime array fits 32 bits.
    Wrap(index): OutOfBounds, "indexed",
        format!(
            "index {} into {}, which wraps around to other bytes of the buffer",
            index as i32,
            memory.unwrap_or("an array"),
        );
    /// An access stays in its shared variable.
    Extent(offset, size): OutOfBounds, "accessed",
        format!("offset {} is outside the {size} bytes of {}", offset as i32, memory.unwrap_or("memory"));
    /// A device address has the alignment that its access declares.
    Alignment(offset, alignment): Misaligned, "accessed",
        format!(
            "the device address of {} is {} past a multiple of its alignment, {alignment}",
            memory.unwrap_or("memory"),
            offset % alignment,
        );
    /// An access through an untyped pointer is aligned to the size of its scalars.
    Untyped(offset, size): Misaligned, "accessed",
        format!("an untyped pointer accesses a scalar of {size} bytes at offset {offset}");
    /// A cooperative matrix starts at a multiple of 16 bytes, or of the size of a row if that is
    /// less.
    MatrixStart(offset, alignment): Misaligned, "accessed",
        format!(
            "a cooperative matrix in {} starts {} past a multiple of {alignment} bytes",
            memory.unwrap_or("memory"),
            offset % alignment,
        );
    /// So does each of its further rows.
    MatrixStride(stride, alignment): Misaligned, "accessed",
        format!(
            "a cooperative matrix in {} has a stride of {stride} bytes, which is no multiple of {alignment}",
            memory.unwrap_or("memory"),
        );
    /// All invocations of a subgroup take part in an instruction on cooperative matrices.
    PartialSubgroup(active, size): UndefinedOperation, "reached",
        format!("only {active} of a subgroup's {size} invocations reach this use of a cooperative matrix together");
    /// They agree on where the matrix lies.
    MatrixOffsets(offset, other): UndefinedOperation, "accessed",
        format!(
            "one subgroup gives a cooperative matrix in {} both the offsets {other} and {offset}",
            memory.unwrap_or("memory"),
        );
    MatrixStrides(stride, other): UndefinedOperation, "accessed",
        format!(
            "one subgroup gives a cooperative matrix in {} both the strides {other} and {stride}",
            memory.unwrap_or("memory"),
        );
    /// The same for all that places a matrix, of which the operands are digests.
    MatrixOperands(_digest, _other): UndefinedOperation, "accessed",
        format!(
            "the invocations that hold a cooperative matrix in {} differ in its offset, stride, tensor layout or view",
            memory.unwrap_or("memory"),
        );
    /// An element lies inside a tensor layout that has no clamp mode.
    TensorCoordinate(coordinate, axis, dimension): OutOfBounds, "accessed",
        format!(
            "coordinate {} of a tensor in {}, whose layout has no clamp mode and {dimension} elements in dimension {axis}",
            coordinate as i32,
            memory.unwrap_or("memory"),
        );
    /// The invocations of a subgroup use the same descriptor of an array, unless the shader says
    /// that they may not.
    NonUniform(element, other): Descriptor, "used",
        format!(
            "one subgroup uses descriptors {other} and {element} of {}, and the index is not marked as non-uniform",
            memory.unwrap_or("an array"),
        );
    /// A ray's origin is finite.
    RayOrigin(x, y, z): UndefinedOperation, "initialised",
        format!("a ray's origin {:?} is not finite", [x, y, z].map(f32::from_bits));
    /// So is its direction.
    RayDirection(x, y, z): UndefinedOperation, "initialised",
        format!("a ray's direction {:?} is not finite", [x, y, z].map(f32::from_bits));
    /// The ends of a ray are in order, and not negative.
    RayRange(t_min, t_max): UndefinedOperation, "initialised",
        format!(
            "a ray runs from {} to {}, and needs 0 <= tMin <= tMax",
            f32::from_bits(t_min),
            f32::from_bits(t_max),
        );
    /// A ray has no two flags that exclude each other.
    RayFlags(flags): UndefinedOperation, "initialised",
        format!("the ray flags {flags:#x} have two that exclude each other");
    /// A query that has finished is neither continued nor terminated.
    FinishedQuery(): UndefinedOperation, "used",
        "a ray query is continued or terminated after it has finished".into();
    /// Only a triangle is confirmed.
    ConfirmedHit(): UndefinedOperation, "confirmed",
        "a hit is confirmed while the ray query's candidate is no triangle".into();
    /// A hit is only generated in a box.
    GeneratedHit(): UndefinedOperation, "generated",
        "a hit is generated while the ray query's candidate is no box".into();
    /// It lies between the ray's start and the committed hit.
    GeneratedRange(t, t_min, t_max): UndefinedOperation, "generated",
        format!(
            "a hit is generated at t = {}, outside what is left of the ray: {} to {}",
            f32::from_bits(t),
            f32::from_bits(t_min),
            f32::from_bits(t_max),
        );
    /// No invocation reaches `OpUnreachable`.
    Unreachable(): UndefinedOperation, "reached", "`OpUnreachable` is reached".into();
    /// The condition of an `OpAssumeTrueKHR` holds.
    Assumption(): UndefinedOperation, "assumed", "the condition of `OpAssumeTrueKHR` is false".into();
    /// Not reported: it tells `check_values` where a WGSL compiler's clamp has changed an index of
    /// the access that follows.
    Diverted(): OutOfBounds, "indexed", String::new();
    /// Not reported: it tells `check_values` where the store that follows puts back what it found.
    WrittenBack(): Uninitialized, "written", String::new();
    /// Not reported: it keeps a load alive until `check_values` has put a probe before it.
    Unused(_word): OutOfBounds, "read", String::new();
}
