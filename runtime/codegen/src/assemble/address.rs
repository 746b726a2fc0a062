//! From a family's indices to pointers that are safe to read through, or null.
//!
//! A group's lowest offset is formed in 32 bits, as the interpreter forms each lane's. If it lies
//! so far from the region's end that the whole pattern fits, then no lane's offset has wrapped.

use std::mem::offset_of;

use hornito_memory::{PREFETCH_DISTANCE, RawBytes};
use iced_x86::Register::*;
use iced_x86::{Code, MemoryOperand};

use super::{Assembler, LANES, REGIONS};
use crate::allocate::{AllocatedInst, ValuePlace};
use crate::encoder::{Label, asm, at};
use crate::machine::{LoadSite, Survey};
use crate::pattern::Pattern;
use crate::region::{Family, Sharing};

const CACHE_LINE: u32 = 64;

/// The pointer to the start of a family's region.
pub(super) fn region_start(family: &Family) -> MemoryOperand {
    region_field(family, offset_of!(RawBytes, start))
}

/// The size of a family's region.
pub(super) fn region_size(family: &Family) -> MemoryOperand {
    region_field(family, offset_of!(RawBytes, size))
}

fn region_field(family: &Family, field: usize) -> MemoryOperand {
    let offset = family.region as usize * size_of::<RawBytes>() + field;
    at(REGIONS, offset as i64)
}

fn verdict(survey: Survey, copy: u32) -> MemoryOperand {
    at(RSP, survey.verdicts + 4 * (copy - copy % survey.span))
}

impl<'a> Assembler<'a> {
    /// Fills in [`LoadSite::limits`], once for each run of the code.
    pub(super) fn find_limits(&mut self, site: &LoadSite<'_>) {
        let needed = site.pattern.bounds(site.family).span + site.family.extent;
        asm!(self.out, Xor_r32_rm32, ECX, ECX);
        asm!(self.out, Mov_r32_rm32, EAX, region_size(site.family));
        asm!(self.out, Sub_EAX_imm32, EAX, needed - 1);
        asm!(self.out, Cmovb_r32_rm32, EAX, ECX);
        asm!(self.out, Mov_rm32_r32, at(RSP, site.limits), EAX);
        if *site.pattern == Pattern::Scattered {
            asm!(self.out, Dec_rm32, EAX);
            asm!(self.out, Mov_rm32_r32, at(RSP, site.limits + 4), EAX);
        }
    }

    pub(super) fn survey(&mut self, operation: &'a AllocatedInst, survey: Survey, copy: u32) {
        if copy.is_multiple_of(survey.span) {
            self.store(
                at(RSP, survey.leaders + 4 * copy * self.width.lanes()),
                operation.args[0],
            );
            asm!(self.out, Mov_rm32_imm32, verdict(survey, copy), 0);
        }
        self.test_difference(operation.args[1], operation.args[2]);
        self.aside_if(Code::Jne_rel32_64, operation);
    }

    /// Fails a survey that has found a difference, unless it is only in lanes that do not matter.
    pub(super) fn judge(
        &mut self,
        operation: &AllocatedInst,
        survey: Survey,
        copy: u32,
        resume: Label,
    ) {
        self.different_lanes(EDX, operation.args[1], operation.args[2]);
        self.needed_lanes(copy, operation.seen.first().copied());
        asm!(self.out, Test_rm32_r32, EAX, EDX);
        self.out.jump(Code::Je_rel32_64, resume);
        asm!(self.out, Mov_rm32_imm32, verdict(survey, copy), u32::MAX);
    }

    /// Fills in [`LoadSite::pointers`] for the current chunk.
    pub(super) fn point(&mut self, site: &LoadSite<'_>, base: ValuePlace, index: ValuePlace) {
        let family = site.family;
        let group = site.pattern.group(self.width);
        // The lanes' own offsets are already in the frame, and in bounds unless the region is too
        // small for any.
        let is_scattered = *site.pattern == Pattern::Scattered;
        let mut constant = family
            .displacement
            .wrapping_add(site.pattern.bounds(family).lowest);
        let has_base = match self.constant(base) {
            Some(word) => {
                constant = constant.wrapping_add(word);
                false
            }
            Option::None => !is_scattered,
        };
        if has_base {
            self.scalar(ECX, base);
        }
        for (number, lane) in (0..).zip((0..self.body.chunk()).step_by(group as usize)) {
            match site.survey {
                _ if is_scattered => asm!(self.out, Xor_r32_rm32, EDX, EDX),
                Some(survey) => asm!(
                    self.out,
                    Mov_r32_rm32,
                    EDX,
                    at(RSP, survey.leaders + 4 * lane)
                ),
                Option::None => self.scalar(EDX, index),
            }
            if !is_scattered && family.shift > 0 {
                asm!(self.out, Shl_rm32_imm8, EDX, family.shift);
            }
            if has_base {
                asm!(self.out, Add_r32_rm32, EDX, ECX);
            }
            if !is_scattered && constant != 0 {
                asm!(self.out, Add_rm32_imm32, EDX, constant);
            }
            if let Some(survey) = site.survey {
                asm!(
                    self.out,
                    Or_r32_rm32,
                    EDX,
                    verdict(survey, lane / self.width.lanes())
                );
            }
            asm!(self.out, Cmp_r32_rm32, EDX, at(RSP, site.limits));
            asm!(self.out, Sbb_r64_rm64, RAX, RAX);
            if let Sharing::Rows { .. } = family.memory {
                asm!(self.out, Shl_rm64_imm8, RDX, 5);
            }
            if let Some(origins) = family.origins().filter(|_| !is_scattered) {
                asm!(self.out, Mov_r32_rm32, ESI, at(LANES, origins + 4 * lane));
                asm!(self.out, Add_r64_rm64, RDX, RSI);
            }
            asm!(self.out, Add_r64_rm64, RDX, region_start(family));
            self.prefetch(site);
            asm!(self.out, And_r64_rm64, RDX, RAX);
            asm!(
                self.out,
                Mov_rm64_r64,
                at(RSP, site.pointers + 8 * number),
                RDX
            );
        }
    }

    /// A batch reads a buffer in bursts, between which the processor's own prefetching would stall.
    fn prefetch(&mut self, site: &LoadSite<'_>) {
        let family = site.family;
        let group = site.pattern.group(self.width);
        let bytes = site.pattern.bounds(family).span + family.extent;
        let is_dense =
            (group..=2 * group).contains(&(bytes / family.extent)) && group == self.body.chunk();
        if is_dense
            && self.body.exits.is_empty()
            && family.memory == (Sharing::Common { is_buffer: true })
        {
            for line in (0..bytes.min(PREFETCH_DISTANCE / 2)).step_by(CACHE_LINE as usize) {
                asm!(self.out, Prefetcht1_m8, at(RDX, PREFETCH_DISTANCE + line));
            }
        }
    }
}
