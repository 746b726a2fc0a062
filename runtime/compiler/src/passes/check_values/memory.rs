//! Carries shadows through shared memory and local variables, which remember one word for each
//! value.
//!
//! That word is the value's origin. For a pack, its top four bits also say which of the four bytes
//! are defined. Only the loads from a variable that a pack is stored to pay for taking the two
//! apart.

use hornito_ir::{Access, Atomic, Function, Kind, Space, Ty, Value, build};
use rustc_hash::FxHashSet;

use super::{Instrumenter, Shadow};

/// The bits of a remembered word that hold the origin. Lowering's budget allows far fewer sites
/// than would fill them.
const ORIGIN_BITS: u32 = 28;
/// A product with this has copies of a word at steps of 7 bits. That gathers one bit of each byte,
/// or deals them out.
const STEPS_OF_SEVEN: u32 = 0x0020_4081;
/// After a pack has been copied through this many variables, all variables are taken to hold packs.
const MOST_ROUNDS: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PackHome {
    /// By its key.
    Local(u64),
    /// By where it starts. Variables overlap only if they start at the same byte.
    Shared(u32),
}

/// The variables that a pack may be stored to.
pub(super) struct Homes {
    with_packs: FxHashSet<PackHome>,
    rounds: u32,
    /// Some pointer is chosen between shared variables, so they all count as one.
    is_shared_mixed: bool,
}

fn space_of(kind: Kind) -> Option<Space> {
    match kind {
        Kind::Load(Access { space, .. })
        | Kind::Store(Access { space, .. })
        | Kind::Atomic(Atomic { space, .. }) => Some(space),
        _ => None,
    }
}

/// The bytes of `mask` that have all their bits set.
pub(super) fn whole_bytes(mask: u64) -> u64 {
    u64::from_le_bytes(
        mask.to_le_bytes()
            .map(|byte| if byte == u8::MAX { byte } else { 0 }),
    )
}

impl Homes {
    pub fn new(function: &Function) -> Self {
        let is_shared_mixed = function.body().map(|value| &function[value]).any(|inst| {
            space_of(inst.kind) == Some(Space::Shared) && function.constant(inst.args[0]).is_none()
        });
        Self {
            with_packs: FxHashSet::default(),
            rounds: 0,
            is_shared_mixed,
        }
    }

    fn of(&self, function: &Function, access: Value) -> Option<PackHome> {
        let inst = &function[access];
        match space_of(inst.kind)? {
            Space::Local => function.constant(inst.args[0]).map(PackHome::Local),
            Space::Shared if self.is_shared_mixed => Some(PackHome::Shared(0)),
            Space::Shared => {
                let variable = function
                    .context
                    .shared
                    .get(function.constant(inst.args[0])? as usize)?;
                Some(PackHome::Shared(variable.offset))
            }
            _ => None,
        }
    }

    fn may_hold_pack(&self, function: &Function, access: Value) -> bool {
        self.of(function, access)
            .is_some_and(|home| self.rounds >= MOST_ROUNDS || self.with_packs.contains(&home))
    }
}

impl Instrumenter<'_> {
    /// Notes the variables that the taints say a pack is stored to. Returns whether any is new.
    pub(super) fn find_homes_of_packs(&mut self) -> bool {
        let function = &*self.function;
        let stores_pack = |&access: &Value| {
            let stored = match function[access].kind {
                Kind::Store(_) => function[access].args[3],
                Kind::Atomic(_) => function[access].args[2],
                _ => return false,
            };
            self.taint(stored).is_some_and(|taint| taint.is_pack)
                && !self.homes.may_hold_pack(function, access)
        };
        let new: Vec<PackHome> = function
            .body()
            .filter(stores_pack)
            .filter_map(|it| self.homes.of(function, it))
            .collect();
        self.homes.with_packs.extend(&new);
        self.homes.rounds += u32::from(!new.is_empty());
        !new.is_empty()
    }

    pub(super) fn may_load_pack(&self, load: Value) -> bool {
        let is_word = matches!(
            self.function[load].kind,
            Kind::Load(Access { size: 4, .. }) | Kind::Atomic(Atomic { size: 4, .. })
        );
        is_word
            && self.function[load].ty == Ty::Word
            && self.homes.may_hold_pack(self.function, load)
    }

    /// The word that memory is to remember of `value`, which is being stored.
    pub fn shadow(&mut self, value: Value) -> Value {
        let origin = self.origin(value);
        if !self.taint(value).is_some_and(|taint| taint.is_pack) {
            return origin;
        }
        let defined_bits = build!(self, Xor({ self.undefined_bits(value) }, 0xffff_ffff));
        let gathered = build!(
            self,
            IMul({ self.tops_of_whole_bytes(defined_bits) }, {
                self.word(STEPS_OF_SEVEN)
            })
        );
        let flags = build!(self, And(gathered, { self.word(u32::MAX << ORIGIN_BITS) }));
        build!(self, Select(IEqual(origin, 0), 0, Or(origin, flags)))
    }

    /// The shadow of what `load` gives, from the word that memory has remembered.
    pub(super) fn recalled(&mut self, load: Value, word: Value) -> Shadow {
        if !self.homes.may_hold_pack(self.function, load) {
            return Shadow::from_origin(word);
        }
        let origin = build!(self, And(word, { self.word(!(u32::MAX << ORIGIN_BITS)) }));
        let bits = self.has_varying_bits(load).then(|| {
            let dealt = build!(
                self,
                IMul(UShr(word, { self.word(ORIGIN_BITS) }), {
                    self.word(STEPS_OF_SEVEN)
                })
            );
            let defined_bits = build!(self, IMul(And(dealt, 0x0101_0101), 0xff));
            build!(
                self,
                Select(IEqual(origin, 0), 0, Xor(defined_bits, 0xffff_ffff))
            )
        });
        Shadow { origin, bits }
    }

    /// Does to a shadow variable what `value` does to its own. Gives the word that a load finds
    /// there.
    pub(super) fn access_shadow_variable(&mut self, value: Value) -> Option<Value> {
        let key = self.variables.key_for(self.function, value)?;
        let mut args = self.function[value].args.clone();
        let access = Access::new(
            space_of(self.function[value].kind).unwrap_or(Space::Local),
            4,
        );
        Some(match self.function[value].kind {
            Kind::Load(_) => {
                args[0] = self.word(key);
                self.emit(Kind::Load(access), Ty::Word, &args)
            }
            Kind::Store(_) => {
                args[0] = self.word(key);
                args[3] = self.shadow(args[3]);
                self.emit(Kind::Store(access), Ty::Void, &args)
            }
            _ => self.emit(Kind::Declare(key), Ty::Void, &[]),
        })
    }

    /// Emits [`whole_bytes`] of a word.
    pub(super) fn whole_bytes(&mut self, mask: Value) -> Value {
        build!(
            self,
            IMul(UShr({ self.tops_of_whole_bytes(mask) }, 7), 0xff)
        )
    }

    /// The top bit of each byte that has all its bits set. Adding 1 to the lower seven carries only
    /// if they are all set.
    fn tops_of_whole_bytes(&mut self, mask: Value) -> Value {
        build!(
            self,
            And(
                And(IAdd(And(mask, 0x7f7f_7f7f), 0x0101_0101), mask),
                0x8080_8080
            )
        )
    }
}
