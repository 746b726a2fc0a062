//! The Vulkan loader on Linux.

use crate::loader::WindowSystem;

/// The name by which apps open the loader.
pub const LIBRARY: &str = "libvulkan.so.1";

/// Advice for a machine that lacks it.
pub const HOW_TO_INSTALL: &str = "Install it:
    Debian, Ubuntu  apt install libvulkan1
    Fedora, RHEL    dnf install vulkan-loader
    Arch            pacman -S vulkan-icd-loader
    Conda           conda install -c conda-forge libvulkan-loader";

/// The one that apps ask for first.
pub const WINDOW_SYSTEM: WindowSystem = WindowSystem::Xlib;

/// Whether the loader will ignore `VK_DRIVER_FILES` in the processes that this one starts. Here it
/// does so only in a set-user-id program, and root is no such thing.
pub fn is_elevated() -> bool {
    false
}

/// Gives up what makes this process [elevated](is_elevated), and gives whether it has.
pub fn drop_elevation() -> bool {
    false
}
