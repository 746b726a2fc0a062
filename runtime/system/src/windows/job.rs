//! Job objects, which hold a process and all that it starts.
//!
//! An app's first process is often only a launcher, as with a batch file or the `python.exe` of a
//! virtual environment. A job reaches the others too. The command joins one itself, so that no
//! process is ever outside it.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::{io, process, ptr};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation, QueryInformationJobObject,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_SUSPENDED, GetCurrentProcess};

use super::child::NtResumeProcess;
use super::owned;

/// Its handle is closed only by the command's end.
static JOB: LazyLock<Option<OwnedHandle>> = LazyLock::new(|| {
    // SAFETY: the job needs neither a name nor attributes, and its handle is new.
    unsafe {
        let job = owned(CreateJobObjectW(ptr::null(), ptr::null())).ok()?;
        (AssignProcessToJobObject(job.as_raw_handle(), GetCurrentProcess()) != 0).then_some(job)
    }
});

/// Chooses whether the command's end kills the other processes.
pub(super) fn tie_to_command(is_tied: bool) {
    let Some(job) = &*JOB else { return };
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // A process that asks to leave the job would otherwise fail to start.
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    if is_tied {
        limits.BasicLimitInformation.LimitFlags |= JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    }
    let size = size_of_val(&limits) as u32;
    let class = JobObjectExtendedLimitInformation;
    // SAFETY: the structure is that of the class, and has that size.
    unsafe {
        SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size)
    };
}

/// The ids of the processes that the command has started, and that those have.
pub(super) fn descendants() -> Vec<u32> {
    const MOST: usize = 4096;
    /// A `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room.
    #[repr(C)]
    struct List {
        assigned: u32,
        listed: u32,
        ids: [usize; MOST],
    }
    let mut list = List {
        assigned: 0,
        listed: 0,
        ids: [0; MOST],
    };
    if let Some(job) = &*JOB {
        let size = size_of::<List>() as u32;
        let class = JobObjectBasicProcessIdList;
        // SAFETY: the structure is that of the class, and has that size.
        unsafe {
            QueryInformationJobObject(
                job.as_raw_handle(),
                class,
                (&raw mut list).cast(),
                size,
                ptr::null_mut(),
            )
        };
    }
    let ids = list
        .ids
        .iter()
        .take(list.listed as usize)
        .map(|&id| id as u32);
    ids.filter(|&id| id != process::id()).collect()
}

pub struct ProcessTree(OwnedHandle);

impl ProcessTree {
    /// The app waits until it is in its job, so that it starts nothing outside.
    pub fn prepare(app: &mut Command) {
        app.creation_flags(CREATE_SUSPENDED);
    }

    pub fn of(app: &Child) -> io::Result<Self> {
        // SAFETY: the job needs neither a name nor attributes, and its handle is new. The app's
        // handle is open.
        unsafe {
            let job = owned(CreateJobObjectW(ptr::null(), ptr::null())).and_then(|job| {
                match AssignProcessToJobObject(job.as_raw_handle(), app.as_raw_handle()) {
                    0 => Err(io::Error::last_os_error()),
                    _ => Ok(Self(job)),
                }
            });
            NtResumeProcess(app.as_raw_handle());
            job
        }
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}
