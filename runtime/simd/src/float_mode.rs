//! Puts a thread's floating-point unit in a known mode, and back.
//!
//! Unless a shader asks otherwise, denormals are flushed to zero, as on most GPUs. Idle lanes often
//! hold small integers, which as floats are denormal and would make an op many times slower.

use std::marker::PhantomData;

/// A thread's floating-point mode, for as long as this lives. Dropping it restores the previous
/// mode.
#[derive(Debug)]
pub struct FloatMode {
    previous: u64,
    /// The mode belongs to a thread, so this must be dropped on the one that made it.
    thread: PhantomData<*const ()>,
}

impl FloatMode {
    /// Rounds to nearest and traps on nothing.
    #[inline]
    pub fn enter(preserve_denormals: bool) -> Self {
        let flush = if preserve_denormals {
            0
        } else {
            control::FLUSH
        };
        Self {
            previous: control::replace(control::DEFAULT | flush),
            thread: PhantomData,
        }
    }
}

impl Drop for FloatMode {
    #[inline]
    fn drop(&mut self) {
        control::replace(self.previous);
    }
}

#[cfg(target_arch = "x86_64")]
mod control {
    /// MXCSR with every exception masked, rounding to nearest.
    pub(crate) const DEFAULT: u64 = 0x1f80;
    /// Its bits "flush to zero" and "denormals are zero".
    pub(crate) const FLUSH: u64 = 1 << 15 | 1 << 6;

    #[inline]
    pub(crate) fn replace(mode: u64) -> u64 {
        let mut old = 0u32;
        let new = mode as u32;
        // SAFETY: this only changes how the thread rounds and treats denormals, with a valid MXCSR
        // value.
        unsafe {
            std::arch::asm!(
                "stmxcsr [{}]",
                "ldmxcsr [{}]",
                in(reg) &mut old,
                in(reg) &new,
                options(nostack),
            )
        };
        old.into()
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    pub(crate) const DEFAULT: u64 = 0;
    /// FPCR's bit "flush to zero".
    pub(crate) const FLUSH: u64 = 1 << 24;

    #[inline]
    pub(crate) fn replace(mode: u64) -> u64 {
        let old;
        // SAFETY: this only changes how the thread rounds and treats denormals, with a valid FPCR
        // value.
        unsafe {
            std::arch::asm!(
                "mrs {}, fpcr",
                "msr fpcr, {}",
                out(reg) old,
                in(reg) mode,
                options(nostack),
            )
        };
        old
    }
}

/// Elsewhere denormals are always preserved, which Vulkan allows.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod control {
    pub(crate) const DEFAULT: u64 = 0;
    pub(crate) const FLUSH: u64 = 0;

    #[inline]
    pub(crate) fn replace(mode: u64) -> u64 {
        mode
    }
}
