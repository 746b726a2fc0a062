//! Paths, and the user's directories. Those pass their owner's rights on to what is made in them.

use std::borrow::Cow;
use std::ffi::c_int;
use std::fs::{self, File, Metadata};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::{Path, PathBuf};
use std::{env, io};

use windows_sys::Win32::System::Console::{STD_OUTPUT_HANDLE, SetStdHandle};

/// A colon follows a drive's letter.
pub const LIST_SEPARATORS: &[char] = &[';'];

pub fn with_slashes(path: &str) -> Cow<'_, str> {
    path.replace('\\', "/").into()
}

/// Both `cmd` and PowerShell take double quotes, which no file's name can hold.
pub fn shell_word(path: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || r"\/:-._".contains(letter);
    if path.chars().all(is_plain) {
        return path.into();
    }
    format!("\"{path}\"")
}

pub fn duplicate(stream: impl AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

pub fn take_standard_output() -> io::Result<File> {
    unsafe extern "C" {
        fn _dup2(from: c_int, to: c_int) -> c_int;
    }
    let output = duplicate(io::stdout())?;
    // SAFETY: the first call is for plugins, which print through the C library. The handle of
    // standard error stays open.
    unsafe {
        _dup2(2, 1);
        SetStdHandle(STD_OUTPUT_HANDLE, io::stderr().as_raw_handle());
    }
    Ok(output)
}

pub fn cache_directory() -> Option<PathBuf> {
    env::var_os("LOCALAPPDATA").map(Into::into)
}

pub fn spare_directory(name: &str) -> PathBuf {
    env::temp_dir().join(name)
}

pub fn make_directory(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Each user has a directory for temporary files.
pub fn is_private(_: &Metadata) -> bool {
    true
}

pub fn make_readable(_: &File) -> io::Result<()> {
    Ok(())
}

pub fn can_hold_code(_: &Path) -> bool {
    true
}
