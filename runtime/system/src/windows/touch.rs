//! No window can be made. Guard pages would show the host's accesses, but would make its system
//! calls on mapped memory fail.

use std::ops::Range;

pub const CAN_SEE: bool = false;

pub enum Windows {}

impl Windows {
    pub fn new() -> Option<Self> {
        None
    }

    /// # Safety
    /// It cannot be called.
    pub unsafe fn open(&self, _: *mut u8, _: u64) -> Option<Window> {
        match *self {}
    }
}

pub enum Window {}

impl Window {
    pub fn block(&self) -> u64 {
        match *self {}
    }

    pub fn as_ptr(&self) -> *mut u8 {
        match *self {}
    }

    pub fn take_touched(&self, _: &Range<u64>) -> Option<Vec<Range<u64>>> {
        match *self {}
    }
}
