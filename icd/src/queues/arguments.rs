//! Reads the arguments that commands take from device memory.

use hornito_runtime::MemoryRange;
use hornito_runtime::check::{Finding, Kind, ShadowedRange};
use hornito_tools::policy;

use crate::objects::context::Context;

/// The reader of one command.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a> {
    pub(super) context: &'a Context,
    pub(super) command: &'a str,
}

/// Whether any of `bytes` is known never to have been written.
pub(super) fn has_unwritten(bytes: &MemoryRange) -> bool {
    policy::is_on(Kind::Uninitialized) && bytes.has_unwritten()
}

impl Arguments<'_> {
    /// The `N` words at `offset`. `what` names them, if they turn out never to have been written.
    pub(super) fn words<const N: usize>(
        self,
        what: &str,
        memory: &MemoryRange,
        offset: u64,
    ) -> [u32; N] {
        let mut words = [[0; 4]; N];
        let bytes = memory.slice(offset, size_of_val(&words) as u64);
        if has_unwritten(&bytes) {
            let message = format!(
                "{} reads {what} from memory that was never written",
                self.command
            );
            let finding = Finding::of_command(Kind::Uninitialized, self.command, "read", message);
            policy::report(&self.context.messengers, &finding);
        }
        bytes.read(0, words.as_flattened_mut());
        words.map(u32::from_ne_bytes)
    }
}
