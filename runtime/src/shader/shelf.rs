//! Keeps the IR that creating a shader has lowered, so that its first dispatch need not lower it
//! again.
//!
//! Apps create many pipelines that they never dispatch. So all the shaders of a process share one
//! budget, and when that is used up the oldest IR goes.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hornito_ir::{Block, Function, Inst, Site, Value};

const BUDGET_BYTES: usize = 32 << 20;

static SHELF: Mutex<Shelf> = Mutex::new(Shelf::new(BUDGET_BYTES));

/// A claim on a function that may still be kept. Dropping the ticket drops the function.
#[derive(Debug)]
pub(super) struct Ticket(u64);

impl Ticket {
    pub fn keep(function: Function) -> Self {
        Self(lock().put(function))
    }

    /// The function, unless it has been taken before or has had to make room.
    pub fn take(&self) -> Option<Function> {
        lock().take(self.0)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.take();
    }
}

fn lock() -> MutexGuard<'static, Shelf> {
    SHELF.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Shelf {
    /// By their tickets' numbers, and so from the oldest to the newest.
    functions: BTreeMap<u64, Function>,
    next_number: u64,
    free_bytes: usize,
    budget_bytes: usize,
}

impl Shelf {
    const fn new(budget_bytes: usize) -> Self {
        Self {
            functions: BTreeMap::new(),
            next_number: 0,
            free_bytes: budget_bytes,
            budget_bytes,
        }
    }

    fn put(&mut self, mut function: Function) -> u64 {
        self.next_number += 1;
        let bytes = size(&function);
        if bytes <= self.budget_bytes {
            while self.free_bytes < bytes
                && let Some((_, oldest)) = self.functions.pop_first()
            {
                self.free_bytes += size(&oldest);
            }
            self.free_bytes -= bytes;
            function.shrink_to_fit();
            self.functions.insert(self.next_number, function);
        }
        self.next_number
    }

    fn take(&mut self, number: u64) -> Option<Function> {
        let function = self.functions.remove(&number)?;
        self.free_bytes += size(&function);
        Some(function)
    }
}

/// Roughly the bytes that a function holds.
fn size(function: &Function) -> usize {
    function.value_count() * (size_of::<Inst>() + size_of::<Value>())
        + function.blocks.len() * size_of::<Block>()
        + function.context.sites.len() * size_of::<Site>()
        + size_of_val(&function.context.locals[..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(values: u32) -> Function {
        let mut function = Function::default();
        for word in 0..values {
            function.add_word(word);
        }
        function
    }

    #[test]
    fn the_oldest_function_makes_room_and_one_that_is_too_large_displaces_none() {
        let mut shelf = Shelf::new(size(&function(25)));
        let numbers = [10, 11, 12, 26].map(|values| shelf.put(function(values)));
        let kept = numbers.map(|number| shelf.take(number).map(|function| function.value_count()));
        assert_eq!(kept, [None, Some(11), Some(12), None]);
        assert_eq!(shelf.free_bytes, shelf.budget_bytes);
    }
}
