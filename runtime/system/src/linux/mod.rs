//! Linux, with glibc.

pub mod child;
pub mod clock;
pub mod exit;
pub mod files;
mod imports;
pub mod loader;
pub mod pages;
pub mod process;
pub mod sharing;
pub mod signals;
pub mod stderr;
pub mod touch;
