//! Opens a driver, through the Vulkan loader or without it.

use std::error::Error;
use std::path::{Path, PathBuf};

use ash::vk;
use libloading::Library;

const OWN_MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../manifest/hornito_icd.json");

/// Which driver to test, and how to reach it.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Driver")]
pub struct DriverOptions {
    /// The driver's loader manifest
    #[arg(long, value_name = "MANIFEST", default_value = OWN_MANIFEST)]
    icd: PathBuf,
    /// What the device's name must start with
    #[arg(long, value_name = "PREFIX", default_value = "Hornito")]
    pub device: String,
    /// Open the driver's library without the Vulkan loader
    #[arg(long, conflicts_with_all = ["validate", "loader"])]
    direct: bool,
    /// The Vulkan loader to use
    #[arg(long, value_name = "LIBRARY", default_value = super::system::LOADER)]
    loader: PathBuf,
    /// Run under the Khronos validation layer; any error that it reports fails the case
    #[arg(long)]
    pub validate: bool,
}

impl DriverOptions {
    pub fn is_hornito(&self) -> bool {
        self.device.starts_with("Hornito")
    }

    /// The arguments that select the same driver in another process.
    pub fn arguments(&self) -> Vec<std::ffi::OsString> {
        let mut arguments = vec![
            "--icd".into(),
            self.icd.clone().into(),
            "--device".into(),
            (&self.device).into(),
        ];
        if self.direct {
            arguments.push("--direct".into());
        } else {
            arguments.extend(["--loader".into(), self.loader.clone().into()]);
        }
        arguments.extend(self.validate.then(|| "--validate".into()));
        arguments
    }
}

pub struct Driver {
    pub entry: ash::Entry,
    pub options: DriverOptions,
}

impl Driver {
    /// Loads the driver for the rest of the process.
    ///
    /// # Safety
    /// This sets environment variables, so no other thread may be running.
    pub unsafe fn open(options: DriverOptions) -> Result<Self, Box<dyn Error>> {
        let manifest = dunce::canonicalize(&options.icd)
            .map_err(|error| format!("{}: {error}", options.icd.display()))?;
        let entry = if options.direct {
            // SAFETY: the library is a Vulkan driver, and is never unloaded.
            unsafe { open_directly(load(&library_path(&manifest)?)?) }?
        } else {
            // SAFETY: the caller has no other thread, and the library is a Vulkan loader.
            unsafe {
                std::env::set_var("VK_ICD_FILENAMES", &manifest);
                std::env::set_var("VK_DRIVER_FILES", &manifest);
                entry(load(&options.loader)?, b"vkGetInstanceProcAddr")?
            }
        };
        Ok(Self { entry, options })
    }

    pub fn library_path(&self) -> Result<PathBuf, Box<dyn Error>> {
        library_path(&dunce::canonicalize(&self.options.icd)?)
    }

    /// The same driver from another library, with no loader.
    ///
    /// # Safety
    /// The library is a Vulkan driver, and stays loaded while the result is used.
    pub unsafe fn in_library(&self, library: &Library) -> Result<Self, Box<dyn Error>> {
        Ok(Self {
            // SAFETY: `library` is a driver, and stays loaded while the result is used.
            entry: unsafe { open_directly(library) }?,
            options: self.options.clone(),
        })
    }
}

/// The library that a manifest names.
fn library_path(manifest: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let json: serde_json::Value = serde_json::from_slice(&std::fs::read(manifest)?)?;
    let path = json["ICD"]["library_path"]
        .as_str()
        .ok_or("the manifest has no ICD.library_path")?;
    // A bare file name is left to the system's search; any other path is relative to the manifest.
    Ok(if path.contains(std::path::is_separator) {
        manifest.with_file_name("").join(path)
    } else {
        path.into()
    })
}

/// # Safety
/// The library is a Vulkan driver, and stays loaded while the result is used.
unsafe fn open_directly(library: &Library) -> Result<ash::Entry, Box<dyn Error>> {
    // SAFETY: a driver exports both functions with the signatures of `vk_icd.h`, and the library
    // stays loaded.
    unsafe {
        let negotiate: unsafe extern "system" fn(&mut u32) -> vk::Result =
            *library.get(b"vk_icdNegotiateLoaderICDInterfaceVersion")?;
        negotiate(&mut 5).result()?;
        Ok(entry(library, b"vk_icdGetInstanceProcAddr")?)
    }
}

/// Loads a driver or a loader, never to unload it.
fn load(path: &Path) -> Result<&'static Library, libloading::Error> {
    // SAFETY: the user has named this library in order to run its code.
    Ok(Box::leak(Box::new(unsafe { Library::new(path) }?)))
}

/// # Safety
/// `symbol` has the signature of `vkGetInstanceProcAddr`, and the library stays loaded while the
/// result is used.
unsafe fn entry(library: &Library, symbol: &[u8]) -> Result<ash::Entry, libloading::Error> {
    // SAFETY: `symbol` has the type of the field, and the library stays loaded.
    Ok(unsafe {
        ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr: *library.get(symbol)?,
        })
    })
}
