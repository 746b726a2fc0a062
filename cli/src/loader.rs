//! Says what to install on a machine that has no Vulkan loader.
//!
//! Some apps bring a loader of their own, so a missing one is never a reason to refuse a run.

struct Loader {
    /// The name by which apps open it.
    library: &'static str,
    how_to_install: &'static str,
}

const LOADER: Loader = if cfg!(windows) {
    Loader {
        library: "vulkan-1.dll",
        how_to_install: "Install LunarG's Vulkan Runtime, or a GPU's driver, which includes it.",
    }
} else {
    Loader {
        library: "libvulkan.so.1",
        how_to_install: "Install it:
    Debian, Ubuntu  apt install libvulkan1
    Fedora, RHEL    dnf install vulkan-loader
    Arch            pacman -S vulkan-icd-loader
    Conda           conda install -c conda-forge libvulkan-loader",
    }
};

/// A clause that says so, and then advice, if the system's loader cannot be opened.
pub(crate) fn advice_if_missing() -> Option<String> {
    // SAFETY: the loader's initialisers only set up its own locks and read the environment.
    let opened = unsafe { libloading::Library::new(LOADER.library) };
    opened.is_err().then(|| {
        format!(
            "the Vulkan loader ({}) is missing, and apps that bring none need it to find Hornito. {}",
            LOADER.library, LOADER.how_to_install
        )
    })
}
