//! The views and samplers that descriptors in device memory name by number.
//!
//! One thing always gets one number, so equal descriptors have equal bytes. No entry keeps memory
//! alive. Those whose object has died are swept out whenever the catalog has doubled, and their
//! numbers come round again only after four billion others.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use hornito_runtime::image::{ImageView, Sampler, ViewInfo};
use hornito_runtime::{AddressSpace, Memory};
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::encoding::StoredSampler;
use crate::abi::{Object, Shared};
use crate::description::Description;
use crate::error::Result;
use crate::host;
use crate::objects::image::Image;
use crate::objects::image::view::View;

/// A catalog with fewer entries is not worth a sweep.
const FEW_ENTRIES: usize = 64;

/// What a device needs to make descriptors for memory, and to read them back.
pub(crate) struct Catalog {
    pub(super) address_space: Arc<AddressSpace>,
    pub(super) description: Arc<Description>,
    /// Tells the device from the others of its process.
    pub(super) device: u32,
    entries: RwLock<Entries>,
    /// Copies of push data that no dispatch is using. Shaders read them as uniform buffers.
    pub(super) spare_push_data: Mutex<Vec<Arc<Memory>>>,
}

/// Something that the catalog holds, and whether the app still has it.
pub(super) struct Listed<T> {
    pub(super) value: T,
    pub(super) is_destroyed: bool,
}

enum Thing {
    View(Weak<ImageView>),
    /// A view that a heap's descriptor describes. It has no object of its own.
    Part(Weak<Object<Image>>, Box<ViewInfo>),
    /// Without its levels of detail.
    Sampler(Box<Sampler>),
    Life(Weak<()>),
}

impl Thing {
    fn is_alive(&self) -> bool {
        match self {
            Self::View(view) => view.strong_count() > 0,
            Self::Part(image, _) => image.strong_count() > 0,
            Self::Sampler(_) => true,
            Self::Life(token) => token.strong_count() > 0,
        }
    }

    /// Equal things have one digest, and few others share it. A weak reference keeps its address
    /// from being used again.
    fn digest(&self) -> u64 {
        match self {
            Self::View(view) => FxBuildHasher.hash_one(view.as_ptr()),
            Self::Part(image, info) => {
                FxBuildHasher.hash_one((image.as_ptr(), &info.levels, &info.slices))
            }
            Self::Sampler(sampler) => {
                let modes = sampler.address_modes.map(|mode| mode as u8);
                FxBuildHasher.hash_one((modes, sampler.border, sampler.max_anisotropy.to_bits()))
            }
            Self::Life(token) => FxBuildHasher.hash_one(token.as_ptr()),
        }
    }
}

impl PartialEq for Thing {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::View(own), Self::View(other)) => own.ptr_eq(other),
            (Self::Part(image, info), Self::Part(other, other_info)) => {
                image.ptr_eq(other) && info == other_info
            }
            (Self::Sampler(own), Self::Sampler(other)) => own == other,
            (Self::Life(own), Self::Life(other)) => own.ptr_eq(other),
            _ => false,
        }
    }
}

struct Entry {
    thing: Thing,
    /// They die with the resource and the memory behind a view. Only the checker has any.
    tokens: Box<[Weak<()>]>,
}

#[derive(Default)]
struct Entries {
    by_number: FxHashMap<u32, Entry>,
    /// The numbers of the things with each digest.
    by_digest: FxHashMap<u64, Vec<u32>>,
    last_number: u32,
    /// How many entries the last sweep left.
    survivors: usize,
}

impl Entries {
    fn number_of(&self, thing: &Thing) -> Option<u32> {
        let mut alike = self.by_digest.get(&thing.digest())?.iter().copied();
        alike.find(|number| self.by_number[number].thing == *thing)
    }

    fn insert(&mut self, entry: Entry) -> Result<u32> {
        if self.by_number.len() >= FEW_ENTRIES.max(2 * self.survivors) {
            self.sweep();
        }
        let reserved = self
            .by_number
            .try_reserve(1)
            .and(self.by_digest.try_reserve(1));
        reserved.map_err(|_| ash::vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        host::memory::check()?;
        loop {
            self.last_number = self.last_number.wrapping_add(1);
            if self.last_number != 0 && !self.by_number.contains_key(&self.last_number) {
                break;
            }
        }
        let alike = self.by_digest.entry(entry.thing.digest()).or_default();
        alike.push(self.last_number);
        self.by_number.insert(self.last_number, entry);
        Ok(self.last_number)
    }

    fn sweep(&mut self) {
        self.by_number.retain(|_, entry| entry.thing.is_alive());
        self.by_digest.retain(|_, alike| {
            alike.retain(|number| self.by_number.contains_key(number));
            !alike.is_empty()
        });
        self.survivors = self.by_number.len();
    }
}

impl Catalog {
    pub(crate) fn new(description: &Arc<Description>, address_space: &Arc<AddressSpace>) -> Self {
        static DEVICES: AtomicU32 = AtomicU32::new(0);
        Self {
            address_space: address_space.clone(),
            description: description.clone(),
            device: DEVICES.fetch_add(1, Ordering::Relaxed),
            entries: RwLock::default(),
            spare_push_data: Mutex::default(),
        }
    }

    fn list(&self, thing: Thing, tokens: &[Weak<()>]) -> Result<u32> {
        if let Some(number) = self.entries.read().number_of(&thing) {
            return Ok(number);
        }
        let mut entries = self.entries.write();
        match entries.number_of(&thing) {
            Some(number) => Ok(number),
            None => entries.insert(Entry {
                thing,
                tokens: tokens.into(),
            }),
        }
    }

    /// The number of an app's view.
    pub(super) fn list_view(&self, view: &View) -> Result<u32> {
        self.list(Thing::View(Arc::downgrade(&view.texels)), &view.tokens)
    }

    /// A number for what `view` shows of `image`, which lasts as long as that image does.
    pub(super) fn list_part(&self, image: &Shared<Image>, view: &View) -> Result<u32> {
        let (_, info) = view.texels.origin().expect("it is a view of an image");
        self.list(
            Thing::Part(Arc::downgrade(image), info.clone().into()),
            &view.tokens,
        )
    }

    /// `token` dies with the app's sampler, if there is one.
    pub(super) fn list_sampler(
        &self,
        sampler: Sampler,
        token: Option<Weak<()>>,
    ) -> Result<StoredSampler> {
        let Sampler {
            lod_bias,
            min_lod,
            max_lod,
            ..
        } = sampler;
        let rest = Sampler {
            lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: 0.0,
            ..sampler
        };
        Ok(StoredSampler {
            number: self.list(Thing::Sampler(rest.into()), &[])?,
            lod_bias,
            min_lod,
            max_lod,
            life: token.map_or(Ok(0), |token| self.list(Thing::Life(token), &[]))?,
        })
    }

    /// The view with this number, unless it or its memory is gone.
    pub(super) fn view(&self, number: u32) -> Option<Listed<Arc<ImageView>>> {
        let entries = self.entries.read();
        let Entry { thing, tokens } = entries.by_number.get(&number)?;
        let value = match thing {
            Thing::View(view) => view.upgrade()?,
            Thing::Part(image, info) => {
                let texels = image.upgrade()?.resolve().ok()?;
                ImageView::new(&texels, info).ok()?.into()
            }
            Thing::Sampler(_) | Thing::Life(_) => return None,
        };
        let is_destroyed = tokens.iter().any(|token| token.strong_count() == 0);
        Some(Listed {
            value,
            is_destroyed,
        })
    }

    pub(super) fn sampler(&self, stored: StoredSampler) -> Option<Listed<Sampler>> {
        let entries = self.entries.read();
        let thing = |number| entries.by_number.get(&number).map(|entry| &entry.thing);
        let Thing::Sampler(rest) = thing(stored.number)? else {
            return None;
        };
        let StoredSampler {
            lod_bias,
            min_lod,
            max_lod,
            life,
            ..
        } = stored;
        Some(Listed {
            value: Sampler {
                lod_bias,
                min_lod,
                max_lod,
                ..**rest
            },
            is_destroyed: life != 0 && !thing(life).is_some_and(Thing::is_alive),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn catalog() -> Catalog {
        Catalog::new(&Description::strict().into(), &Arc::default())
    }

    #[test]
    fn samplers_that_come_and_go_leave_nothing_behind() {
        let catalog = catalog();
        let kept = Arc::new(());
        let list = |lod_bias, life: &Arc<()>| {
            let sampler = Sampler {
                lod_bias,
                ..Sampler::default()
            };
            catalog
                .list_sampler(sampler, Some(Arc::downgrade(life)))
                .unwrap()
        };
        let lasting = list(0.5, &kept);
        let passing = list(1.5, &Arc::new(()));
        (0..10_000).for_each(|round| _ = list(round as f32, &Arc::new(())));

        assert!(catalog.entries.read().by_number.len() <= FEW_ENTRIES);
        assert_eq!(list(0.5, &kept), lasting);
        let found = [lasting, passing].map(|it| catalog.sampler(it).unwrap());
        assert_eq!(found.each_ref().map(|it| it.value.lod_bias), [0.5, 1.5]);
        assert_eq!(found.map(|it| it.is_destroyed), [false, true]);
    }

    #[test]
    fn a_number_of_another_kind_names_nothing() {
        let catalog = catalog();
        let life = Arc::new(());
        let stored = catalog.list_sampler(Sampler::default(), Some(Arc::downgrade(&life)));
        let stored = stored.unwrap();
        assert!(
            [0, stored.number, stored.life, 99]
                .iter()
                .all(|&it| catalog.view(it).is_none())
        );
        assert!(
            catalog
                .sampler(StoredSampler {
                    number: stored.life,
                    ..stored
                })
                .is_none()
        );
    }
}
