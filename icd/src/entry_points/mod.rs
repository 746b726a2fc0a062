//! How apps reach the driver: the [`tables`] of all commands, and the [`lookup`] of one by name.

mod debug_report;
mod debug_utils;
mod exports;
mod graphics;
mod lookup;
mod row;
mod tables;

pub use self::exports::instance_proc_addr;
