//! The Vulkan loader on Windows.
//!
//! It ignores its environment variables in a process of high integrity, which is what "Run as
//! administrator" starts. A process may lower its own integrity, and its children inherit that.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr;

use windows_sys::Win32::Security::{
    GetSidSubAuthority, GetTokenInformation, SetTokenInformation, TOKEN_ADJUST_DEFAULT,
    TOKEN_MANDATORY_LABEL, TOKEN_QUERY, TokenIntegrityLevel,
};
use windows_sys::Win32::System::SystemServices::{
    SECURITY_MANDATORY_HIGH_RID, SECURITY_MANDATORY_MEDIUM_RID,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::owned;
use crate::loader::WindowSystem;

pub const LIBRARY: &str = "vulkan-1.dll";

pub const HOW_TO_INSTALL: &str =
    "Install LunarG's Vulkan Runtime, or a GPU's driver, which includes it.";

pub const WINDOW_SYSTEM: WindowSystem = WindowSystem::Win32;

pub fn is_elevated() -> bool {
    let level = Label::read(0).map(|mut label| *label.level());
    level.is_some_and(|level| level >= SECURITY_MANDATORY_HIGH_RID as u32)
}

pub fn drop_elevation() -> bool {
    let Some(mut label) = Label::read(TOKEN_ADJUST_DEFAULT) else {
        return false;
    };
    *label.level() = SECURITY_MANDATORY_MEDIUM_RID as u32;
    let token = label.token.as_raw_handle();
    // SAFETY: the buffer holds a label, of that size.
    unsafe {
        SetTokenInformation(
            token,
            TokenIntegrityLevel,
            label.buffer.as_ptr().cast(),
            label.size,
        )
    };
    !is_elevated()
}

/// This process's integrity.
struct Label {
    token: OwnedHandle,
    /// A `TOKEN_MANDATORY_LABEL`, and then the identifier that it points at.
    buffer: Vec<u64>,
    size: u32,
}

impl Label {
    fn read(further_rights: u32) -> Option<Self> {
        let mut token = ptr::null_mut();
        let mut buffer = vec![0; 16];
        let mut size = size_of_val(&buffer[..]) as u32;
        // SAFETY: the handle is new, and the buffer has that size.
        unsafe {
            OpenProcessToken(
                GetCurrentProcess(),
                TOKEN_QUERY | further_rights,
                &mut token,
            );
            let token = owned(token).ok()?;
            let out = buffer.as_mut_ptr().cast();
            let is_read = GetTokenInformation(
                token.as_raw_handle(),
                TokenIntegrityLevel,
                out,
                size,
                &mut size,
            );
            (is_read != 0).then_some(Self {
                token,
                buffer,
                size,
            })
        }
    }

    fn level(&mut self) -> &mut u32 {
        // SAFETY: the identifier lies in the buffer, and that of a label has the level as its only
        // number.
        unsafe {
            let label = self.buffer.as_ptr().cast::<TOKEN_MANDATORY_LABEL>().read();
            &mut *GetSidSubAuthority(label.Label.Sid, 0)
        }
    }
}
