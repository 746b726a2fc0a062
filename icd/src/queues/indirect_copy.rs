//! Runs indirect copies. All regions are judged before any is copied.

use hornito_runtime::check::Stages;
use hornito_tools::policy;

use super::arguments::Arguments;
use super::unordered::Unordered;
use crate::error::Result;
use crate::host;
use crate::objects::context::Context;
use crate::recording::addresses::Addresses;
use crate::recording::indirect_copy::{IndirectCopy, MemoryCopy};

/// One run of a copy.
pub(super) struct Run<'a, 'u> {
    pub(super) copy: &'a IndirectCopy,
    pub(super) context: &'a Context,
    pub(super) unordered: &'a mut Unordered<'u>,
    pub(super) is_exposed: bool,
}

impl Run<'_, '_> {
    pub(super) fn finish(mut self) -> Result {
        if self.copy.count == 0 {
            return Ok(());
        }
        let Self { copy, context, .. } = self;
        let Some(target) = &copy.target else {
            let regions = self.read(|_, words, addresses| MemoryCopy::new(words, addresses))?;
            return self.transfer(&regions, |MemoryCopy { source, target }| {
                // An empty region has no memory.
                if target.size() > 0 {
                    context.address_space.announce(target.address());
                    target.require()?.copy_from(&source.require()?);
                }
                Ok(())
            });
        };
        let regions =
            self.read(|number, words, addresses| target.copies(number, words, addresses))?;
        self.transfer(&regions, |copies| copies.iter().try_for_each(|it| it.run()))
    }

    /// What `understand` makes of each region's number and words.
    fn read<const N: usize, T>(
        &mut self,
        understand: impl Fn(usize, [u32; N], &mut Addresses<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Self { copy, context, .. } = *self;
        let command = copy.name;
        let memory = copy.regions.require()?;
        let mut addresses = Addresses::new(&context.address_space, &context.messengers, command);
        let region = |number: u32| {
            let offset = u64::from(number) * copy.stride;
            let words = Arguments { context, command }.words("a region", &memory, offset);
            understand(number as usize, words, &mut addresses)
                .map_err(|error| error.about(format_args!("region {number} of {command}")))
        };
        let read = || host::memory::collect((0..copy.count).map(region));
        self.unordered
            .run(command, Stages::COPY_INDIRECT, self.is_exposed, read)
    }

    fn transfer<T>(&mut self, regions: &[T], copy: impl Fn(&T) -> Result) -> Result {
        let action = || policy::run_transfer(|| regions.iter().try_for_each(&copy));
        self.unordered
            .run(self.copy.name, Stages::COPY, self.is_exposed, action)
    }
}
