//! Lists the structures that a query may reach, for the checker and for captures.

use hornito_base::address::split;
use hornito_memory::{AddressSpace, MemoryRange};
use rustc_hash::FxHashSet;

use crate::layout::{Content, Instance, Tree, instance, long};

/// An address at which a query expects a structure.
pub struct Reached {
    pub address: u64,
    /// The index of an instance that refers to it, unless it is where the query starts.
    pub instance: Option<u32>,
    /// See [`locate`].
    pub memory: Option<MemoryRange>,
}

/// The bytes from `address` to the end of its allocation, if it lies in one.
pub fn locate(space: &AddressSpace, address: u64) -> Option<MemoryRange> {
    let (slot, offset) = split(address)?;
    let rest = space.resolve(slot)?.slice(offset.into(), u64::MAX);
    (rest.size() > 0).then_some(rest)
}

/// The structure at `address`, and then each that its instances refer to, once.
pub fn reach(space: &AddressSpace, address: u64) -> Vec<Reached> {
    let reached = |address, instance| Reached {
        address,
        instance,
        memory: locate(space, address),
    };
    let top = reached(address, None);
    let memory = top.memory.clone();
    let mut all = vec![top];
    let tree = memory.as_ref().and_then(|memory| Tree::open(memory.view()));
    if let Some(tree) = tree.filter(|tree| tree.content == Content::Instances) {
        let mut seen = FxHashSet::default();
        for item in (0..).map_while(|position| -> Option<Instance<'_>> { tree.item(position) }) {
            let address = long(item.words(instance::ADDRESS));
            if seen.insert(address) {
                all.push(reached(address, Some(item.word(instance::INDEX))));
            }
        }
    }
    all
}
