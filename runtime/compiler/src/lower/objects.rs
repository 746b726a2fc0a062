//! What each SPIR-V id stands for while a shader is lowered.

use hornito_ir::{BlockId, Value, Values};

use super::pointer::Provenance;

/// What a SPIR-V id stands for.
#[derive(Clone, Debug, Default)]
pub(super) struct Object {
    /// Its scalars, in the order of its type's members.
    pub scalars: Values,
    /// For a pointer, what is known of its target beyond its type.
    pub provenance: Provenance,
}

impl Object {
    pub fn of(scalars: &[Value]) -> Self {
        Self {
            scalars: Values::from_slice(scalars),
            ..Self::default()
        }
    }
}

/// Objects by the number of the instruction that defines them. An instruction that defines none, or
/// that the entry point never reaches, takes only a word.
#[derive(Default)]
pub(super) struct Objects {
    /// For each instruction, one more than its object's position, or 0.
    slots: Vec<u32>,
    objects: Vec<Object>,
    /// For each object, the block in which it was defined.
    homes: Vec<u32>,
}

impl Objects {
    pub fn new(instruction_count: u32) -> Self {
        Self {
            slots: vec![0; instruction_count as usize],
            ..Self::default()
        }
    }

    pub fn get(&self, number: u32) -> Option<&Object> {
        Some(&self.objects[self.position(number)?])
    }

    /// Inlining a function again overwrites its objects, which is safe because no function is
    /// recursive.
    pub fn set(&mut self, number: u32, object: Object, home: BlockId) {
        if let Some(position) = self.position(number) {
            self.objects[position] = object;
            self.homes[position] = home as u32;
        } else {
            self.objects.push(object);
            self.homes.push(home as u32);
            self.slots[number as usize] = self.objects.len() as u32;
        }
    }

    /// Changes the scalars of an object, and gives those that it had.
    pub fn replace_scalars(&mut self, number: u32, scalars: Values) -> Values {
        let position = self
            .position(number)
            .expect("the instruction has been lowered");
        std::mem::replace(&mut self.objects[position].scalars, scalars)
    }

    pub fn home(&self, number: u32) -> Option<BlockId> {
        Some(self.homes[self.position(number)?] as BlockId)
    }

    /// Each object with the number of its instruction, in the module's order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &Object)> {
        (0..self.slots.len() as u32).filter_map(|number| Some((number, self.get(number)?)))
    }

    fn position(&self, number: u32) -> Option<usize> {
        (self.slots[number as usize] as usize).checked_sub(1)
    }
}

impl std::ops::Index<u32> for Objects {
    type Output = Object;

    fn index(&self, number: u32) -> &Object {
        self.get(number).expect("the instruction has been lowered")
    }
}
