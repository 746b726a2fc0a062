//! Makes the push constants that a dispatch was not given undefined.
//!
//! The set of them is part of a shader's checks, so the usual shader, for which it is empty, pays
//! nothing.

use hornito_base::options::PushWords;
use hornito_ir::{Function, Kind, Origin, Space, Value, build};

use super::check_values::Instrumenter;

/// The words of the push constants that an optimised function may read.
pub fn push_words_read(function: &Function) -> PushWords {
    let declared = PushWords::of_bytes(0..function.context.push_constant_size);
    let read_by = |value: Value| match function[value].kind {
        Kind::Load(access) if access.space == Space::PushConstant => {
            let offset = function.constant(function[value].args[1]);
            Some(offset.map_or(declared, |offset| {
                PushWords::of_bytes(offset..offset + u64::from(access.size))
            }))
        }
        _ => None,
    };
    function
        .body()
        .filter_map(read_by)
        .fold(PushWords::NONE, PushWords::union)
}

impl Instrumenter<'_> {
    /// The origin of the `size` bytes of the push constants at `offset`.
    pub(crate) fn push_constant_origin(&mut self, offset: Value, size: u8) -> Value {
        let here = self.word(Origin::at(self.site).0);
        let mut origin = self.word(Origin::DEFINED.0);
        for run in self.checks.unpushed().byte_runs() {
            // The load reaches into the run if it starts there, or less than its size before.
            let first = run.start.saturating_sub(u32::from(size) - 1);
            let first_word = self.word(first);
            let length = self.word(run.end - first);
            origin = build!(
                self,
                Select(ULess(ISub(offset, first_word), length), here, origin)
            );
        }
        origin
    }
}
