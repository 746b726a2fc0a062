//! Copies what the prologue has made to where the code reads it.

use std::mem::offset_of;

use hornito_ir::{Space, Ty};
use hornito_memory::{RawBytes, TAIL_PADDING};

use super::steps::{read_bits, read_long};
use super::{Interpreter, Runner};
use crate::allocate::Location;
use crate::interface::{Given, Input, Key, KeyCache};

/// Stands in for a region with no bytes, since idle lanes read from the start of any region.
static NOTHING: [u8; TAIL_PADDING] = [0; TAIL_PADDING];

/// The part of the region that `key` names which the code may reach by itself. It has padding even
/// if it is empty. An access to any other part fails its test, and is rescued.
pub(super) fn padded_region(interpreter: &mut dyn Interpreter, space: Space, key: u32) -> RawBytes {
    match interpreter.region(space, key).padded_part() {
        RawBytes { size: 0, .. } => RawBytes::padded(NOTHING.as_ptr().cast_mut(), 0),
        region => region,
    }
}

/// An address as the code holds it.
pub(super) fn address(pointer: *mut u8) -> u64 {
    pointer.expose_provenance() as u64
}

impl<'a> Runner<'a> {
    pub(super) fn fill_inputs(&mut self, interpreter: &mut dyn Interpreter) {
        let code = self.code;
        for (input, location) in &code.inputs {
            self.fill(*input, location, interpreter);
        }
        self.clear_idle_flags();
        code.counters
            .iter()
            .for_each(|&counter| _ = self.take_counts(counter));
        for flag in &code.coverage_flags {
            self.memory.set_scalar(0, &Location::State(flag.offset), 0);
        }
        for cache in &code.key_caches {
            let key = Location::State(cache + offset_of!(KeyCache, key));
            self.memory.set_scalar(0, &key, u64::MAX);
        }
    }

    /// How far a lane's shared memory is from that of the batch's first workgroup.
    pub(super) fn shared_origin(&self, lane: usize) -> usize {
        let seating = self.code.seating;
        (lane / seating.stride).min(seating.workgroups - 1) * seating.shared_size
    }

    fn fill(&mut self, input: Input, location: &'a Location, interpreter: &mut dyn Interpreter) {
        let width = self.code.width;
        let lanes = self.code.target.lanes();
        let chunks = 0..if let Location::Frame(_) = location {
            self.memory.chunks
        } else {
            1
        };
        match input {
            Input::First(given) => {
                let register = interpreter.register(given.value);
                chunks.for_each(|it| {
                    self.memory
                        .set_scalar(it, location, given.in_lane(register, it * width))
                });
            }
            Input::Bits(value) => {
                let register = interpreter.register(value);
                chunks.for_each(|it| {
                    self.memory
                        .set_scalar(it, location, read_bits(register, it, width))
                });
            }
            Input::Start(space, key) => {
                let start = address(key.region(space, interpreter).start);
                for chunk in chunks {
                    let origin = match space {
                        Space::Shared => self.shared_origin(chunk * width),
                        _ => 0,
                    };
                    self.memory
                        .set_scalar(chunk, location, start + origin as u64);
                }
            }
            Input::Room(space, key, length) => {
                let size = u64::from(key.region(space, interpreter).size);
                self.memory
                    .set_scalar(0, location, (size + 1).saturating_sub(length.into()));
            }
            Input::FirstWorkgroup(axis) => self.first_workgroup[usize::from(axis)] = Some(location),
            Input::Active => self.active = Some(location),
            Input::Splat(given) => {
                let register = interpreter.register(given.value);
                for chunk in chunks {
                    let low = given.in_lane(register, chunk * width);
                    let high = if given.ty == Ty::Long { low >> 32 } else { low };
                    let pairs = self.memory.vector_mut(chunk, location).as_chunks_mut().0;
                    pairs.fill([low as u32, high as u32]);
                }
            }
            Input::Words {
                given,
                vector,
                is_high,
            } => {
                let register = interpreter.register(given.value);
                for chunk in chunks {
                    let first = chunk * width + usize::from(vector) * lanes;
                    let words = self.memory.vector_mut(chunk, location);
                    if given.ty == Ty::Long {
                        let halves = register[2 * first + usize::from(is_high)..]
                            .iter()
                            .step_by(2);
                        words
                            .iter_mut()
                            .zip(halves)
                            .for_each(|(word, half)| *word = *half);
                    } else {
                        words.copy_from_slice(&register[first..][..lanes]);
                    }
                }
            }
            Input::SharedOrigins(vector) => {
                for (chunk, lane) in
                    chunks.flat_map(|chunk| (0..lanes).map(move |lane| (chunk, lane)))
                {
                    let own =
                        self.shared_origin(chunk * width + usize::from(vector) * lanes + lane);
                    let distance = own - self.shared_origin(chunk * width);
                    self.memory.vector_mut(chunk, location)[lane] = distance as u32;
                }
            }
        }
    }
}

impl Key {
    fn region(self, space: Space, interpreter: &mut dyn Interpreter) -> RawBytes {
        let key = match self {
            Self::Constant(key) => key,
            Self::Given(value) => interpreter.register(value)[0],
        };
        padded_region(interpreter, space, key)
    }
}

impl Given {
    /// The value as a scalar holds it.
    fn in_lane(self, register: &[u32], lane: usize) -> u64 {
        match self.ty {
            Ty::Long => read_long(register, if self.is_varying { lane } else { 0 }),
            _ if !self.is_varying => register[0].into(),
            Ty::Bool => Ty::Bool.ones() * u64::from(register[lane / 32] >> (lane % 32) & 1),
            _ => register[lane].into(),
        }
    }
}
