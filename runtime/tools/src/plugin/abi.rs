//! The structures of `include/hornito_plugin.h`, which says what each field means.

use std::ffi::{c_char, c_int, c_void};

pub(super) const VERSION: u32 = 1;
pub(super) const THREAD_SAFE: u32 = 1;
/// The kinds of [`Command`].
pub(super) const DISPATCH: u32 = 0;
pub(super) const TRANSFER: u32 = 1;

#[repr(C)]
pub(super) struct Command {
    pub kind: u32,
    pub subgroup_size: u32,
    pub base_workgroup: [u32; 3],
    pub workgroup_count: [u32; 3],
    pub workgroup_size: [u32; 3],
    pub pipeline: *const c_char,
    pub entry_point: *const c_char,
    pub module: *const c_char,
}

#[repr(C)]
pub(super) struct Invocations {
    pub workgroup: [u32; 3],
    pub count: u32,
    pub indices: *const u32,
}

#[repr(C)]
pub(super) struct Instruction {
    pub opcode: u32,
    pub result_id: u32,
    pub line: u32,
    pub file: *const c_char,
    pub function: *const c_char,
    pub text: *const c_char,
    pub caller: *const Self,
}

#[derive(Clone, Copy, Default)]
#[repr(u32)]
pub(super) enum Space {
    #[default]
    None,
    Buffer,
    Address,
    PushConstant,
    Shared,
    Private,
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Access {
    pub space: Space,
    pub set: u32,
    pub binding: u32,
    pub element: u32,
    pub variable_id: u32,
    pub offset: u32,
    pub size: u32,
    pub value: u64,
    pub old_value: u64,
}

type Context = *mut c_void;
pub(super) type VersionFn = unsafe extern "C" fn() -> u32;
pub(super) type InitFn = unsafe extern "C" fn(&mut Plugin) -> c_int;
pub(super) type CommandFn = Option<unsafe extern "C" fn(Context, &Command)>;
type WorkgroupFn = Option<unsafe extern "C" fn(Context, &[u32; 3])>;
type InvocationsFn = Option<unsafe extern "C" fn(Context, &Invocations)>;
type AccessFn =
    Option<unsafe extern "C" fn(Context, &Invocations, *const Instruction, *const Access)>;

#[derive(Default)]
#[repr(C)]
pub(super) struct Plugin {
    pub context: Context,
    pub flags: u32,
    pub finish: Option<unsafe extern "C" fn(Context)>,
    pub command_begin: CommandFn,
    pub command_end: CommandFn,
    pub workgroup_begin: WorkgroupFn,
    pub workgroup_end: WorkgroupFn,
    pub invocations_begin: InvocationsFn,
    pub invocations_end: InvocationsFn,
    pub barrier: Option<unsafe extern "C" fn(Context, &Invocations, u32)>,
    pub instruction: Option<unsafe extern "C" fn(Context, &Invocations, *const Instruction)>,
    pub result: Option<unsafe extern "C" fn(Context, &Invocations, u32, u32, *const u32)>,
    pub load: AccessFn,
    pub store: AccessFn,
    pub atomic: AccessFn,
}

// SAFETY: the context is only handed back to the plugin, and on one thread at a time unless it
// allows more.
unsafe impl Send for Plugin {}
// SAFETY: the table never changes once it is filled in, and a lock gives threads their turns.
unsafe impl Sync for Plugin {}

impl Plugin {
    /// Whether it has a callback for anything that happens within a dispatch.
    pub fn watches_shaders(&self) -> bool {
        self.workgroup_begin.or(self.workgroup_end).is_some()
            || self.invocations_begin.or(self.invocations_end).is_some()
            || self.load.or(self.store).or(self.atomic).is_some()
            || self.barrier.is_some()
            || self.instruction.is_some()
            || self.result.is_some()
    }
}
