//! Vulkan's objects. Each module has one kind, and the commands that the host calls on it.
//!
//! Four modules are not objects: [`context`] and [`monitor`] are what a device's threads share,
//! [`ordering`] tells the checker what orders one submission after another, and [`audit`] holds
//! the app to the device's limits and features.

pub(crate) mod acceleration;
pub(crate) mod audit;
pub(crate) mod buffer;
pub(crate) mod context;
pub(crate) mod descriptor;
pub(crate) mod device;
pub(crate) mod generated;
pub(crate) mod image;
pub(crate) mod instance;
pub(crate) mod memory;
pub(crate) mod monitor;
pub(crate) mod ordering;
pub(crate) mod physical_device;
pub(crate) mod pipeline;
pub(crate) mod private_data;
pub(crate) mod query_pool;
pub(crate) mod render_pass;
pub(crate) mod sync;
pub(crate) mod timestamps;
