//! Puts a thread's floating-point unit in a known mode, and back.
//!
//! Unless a shader asks otherwise, denormals are flushed to zero, as on most GPUs. Idle lanes often
//! hold small integers, which as floats are denormal and would make an op many times slower.

/// A thread's floating-point mode, for as long as this lives. Dropping it restores the previous
/// mode.
#[derive(Debug)]
pub struct FloatMode(u64);

impl FloatMode {
    /// Rounds to nearest and traps on nothing.
    pub fn enter(preserve_denormals: bool) -> Self {
        Self(control::replace(if preserve_denormals {
            control::DEFAULT
        } else {
            control::DEFAULT | control::FLUSH
        }))
    }
}

impl Drop for FloatMode {
    fn drop(&mut self) {
        control::replace(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod control {
    pub(crate) const DEFAULT: u64 = 0x1f80;
    pub(crate) const FLUSH: u64 = 0x8040;

    pub fn replace(mode: u64) -> u64 {
        let (mut old, new) = (0u32, mode as u32);
        // SAFETY: this only changes how the thread rounds and treats denormals, with a valid MXCSR
        // value.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new, options(nostack))
        };
        old.into()
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    pub(crate) const DEFAULT: u64 = 0;
    pub(crate) const FLUSH: u64 = 1 << 24;

    pub fn replace(mode: u64) -> u64 {
        let old;
        // SAFETY: this only changes how the thread rounds and treats denormals, with a valid FPCR
        // value.
        unsafe {
            std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) mode, options(nostack))
        };
        old
    }
}

/// Elsewhere denormals are always preserved, which Vulkan allows.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod control {
    pub(crate) const DEFAULT: u64 = 0;
    pub(crate) const FLUSH: u64 = 0;

    pub fn replace(mode: u64) -> u64 {
        mode
    }
}
