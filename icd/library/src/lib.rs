//! Links the driver into `libhornito.so`, the shared library that the Vulkan loader opens.
//!
//! The library exports the three `vk_icd*` functions of [`hornito_icd`] and nothing else. It stays
//! mapped after `dlclose`; `build.rs` says why.
//!
//! ```sh
//! cargo build --release
//! VK_ICD_FILENAMES=manifest/hornito_icd.json vulkaninfo --summary
//! ```

use hornito_icd as _;
