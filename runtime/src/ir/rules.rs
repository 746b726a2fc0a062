//! The checks that are a condition on an invocation's own values.
//!
//! A new one is a row here, and a call of [`Builder::check`] where the condition is known: in `lower/probe.rs` or in
//! `passes/check_bounds.rs`. Its folding, its probe and its finding follow from the row.

use super::{Builder, Call, Kind, Probe, Ty, Value, Values};
use crate::options::Kind as Check;

/// A row gives a rule's operands, its kind of finding, what the invocation did, and the message. That may use the
/// operands and `memory`, a phrase for what the instruction accesses if that is known.
macro_rules! rules {
    ($memory:ident; $($(#[$doc:meta])* $rule:ident($($operand:ident),*): $kind:ident, $action:literal, $message:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Rule {
            $($(#[$doc])* $rule,)*
        }

        impl Rule {
            pub fn kind(self) -> Check {
                match self {
                    $(Self::$rule => Check::$kind,)*
                }
            }

            /// The action and the message.
            pub fn describe(self, $memory: Option<&str>, operands: &[u32]) -> (&'static str, String) {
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
    /// No invocation reaches `OpUnreachable`.
    Unreachable(): UndefinedOperation, "reached", "`OpUnreachable` is reached".into();
}

impl Builder {
    /// Reports the invocations for which `fails` holds. The operands are words, as the rule's row lists them.
    pub fn check(&mut self, rule: Rule, fails: Value, operands: &[Value]) {
        let args: Values = [fails].iter().chain(operands).copied().collect();
        self.emit(Kind::Call(Call::Probe(Probe::Rule(rule))), Ty::Void, &args);
    }
}
