//! A process announces a file by putting its path in shared memory that is named for the process.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{io, process, ptr};

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{FILETIME, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_READ, FILE_MAP_WRITE, MapViewOfFile, OpenFileMappingW,
    PAGE_READWRITE, UnmapViewOfFile,
};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
};

use super::{owned, wide};

/// The characters of the longest path, with its zero.
const LONGEST_PATH: usize = 32_768;
const BOARD_SIZE: usize = LONGEST_PATH * size_of::<u16>();

/// Letter case makes no difference.
pub fn variable_name(name: &OsStr) -> String {
    name.to_string_lossy().to_ascii_uppercase()
}

fn board_name(process: u32) -> Vec<u16> {
    wide(&format!(r"Local\hornito-{process}"))
}

/// Calls `visit` with the first of the [`LONGEST_PATH`] characters of a board.
fn with_view<T>(
    board: &OwnedHandle,
    access: u32,
    visit: impl FnOnce(*mut u16) -> T,
) -> io::Result<T> {
    // SAFETY: the call makes a new view, and fails if the board is smaller.
    let view = unsafe { MapViewOfFile(board.as_raw_handle(), access, 0, 0, BOARD_SIZE) };
    if view.Value.is_null() {
        return Err(io::Error::last_os_error());
    }
    let result = visit(view.Value.cast());
    // SAFETY: the view is no longer used.
    unsafe { UnmapViewOfFile(view) };
    Ok(result)
}

pub fn announce(path: &Path) -> io::Result<()> {
    static BOARD: Mutex<Option<OwnedHandle>> = Mutex::new(None);
    let mut kept = BOARD.lock().unwrap_or_else(PoisonError::into_inner);
    let name = board_name(process::id());
    let text = path.as_os_str().encode_wide().take(LONGEST_PATH - 1);
    let text: Vec<u16> = text.chain([0]).collect();
    let size = BOARD_SIZE as u32;
    // SAFETY: the name is a string, and the handle is new.
    let board = unsafe {
        owned(CreateFileMappingW(
            INVALID_HANDLE_VALUE,
            ptr::null(),
            PAGE_READWRITE,
            0,
            size,
            name.as_ptr(),
        ))
    }?;
    // SAFETY: the text fits in the view.
    let write = |view: *mut u16| unsafe { view.copy_from(text.as_ptr(), text.len()) };
    with_view(kept.insert(board), FILE_MAP_WRITE, write)
}

fn announced_by(process: u32) -> Option<PathBuf> {
    // SAFETY: the name is a string, and the handle is new.
    let board = unsafe {
        owned(OpenFileMappingW(
            FILE_MAP_READ,
            0,
            board_name(process).as_ptr(),
        ))
    };
    let read = |view: *mut u16| -> Vec<u16> {
        // SAFETY: the character lies in the view.
        let text = (0..LONGEST_PATH).map(|index| unsafe { view.add(index).read_volatile() });
        text.take_while(|&letter| letter != 0).collect()
    };
    let text = with_view(&board.ok()?, FILE_MAP_READ, read).ok()?;
    Some(OsString::from_wide(&text).into())
}

/// Asking costs less here than learning a process's name would.
pub fn announced_by_ancestors(_program: &str, file_name: &str) -> impl Iterator<Item = PathBuf> {
    // Starts can coincide, so they alone do not rule out a circle of reused ids.
    const MOST_ANCESTORS: usize = 256;
    std::iter::successors(Process::read(process::id()), Process::parent)
        .skip(1)
        .take(MOST_ANCESTORS)
        .filter_map(|ancestor| announced_by(ancestor.id))
        .filter(move |path| path.ends_with(file_name))
}

struct Process {
    id: u32,
    parent: u32,
    start: u64,
}

impl Process {
    fn read(id: u32) -> Option<Self> {
        let mut basics = PROCESS_BASIC_INFORMATION::default();
        let size = size_of_val(&basics) as u32;
        let mut times = [FILETIME::default(); 4];
        let [start, end, kernel, user] = &mut times;
        // SAFETY: the handle is new, and each result has the room that its call needs.
        let is_read = unsafe {
            let process = owned(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, id)).ok()?;
            let handle = process.as_raw_handle();
            let out = (&raw mut basics).cast();
            NtQueryInformationProcess(handle, ProcessBasicInformation, out, size, ptr::null_mut())
                == 0
                && GetProcessTimes(handle, start, end, kernel, user) != 0
        };
        is_read.then_some(Self {
            id,
            parent: basics.InheritedFromUniqueProcessId as u32,
            start: u64::from(start.dwHighDateTime) << 32 | u64::from(start.dwLowDateTime),
        })
    }

    /// A process keeps its parent's id after that has ended, when a later process may have it.
    fn parent(&self) -> Option<Self> {
        Self::read(self.parent).filter(|parent| parent.start <= self.start)
    }
}
