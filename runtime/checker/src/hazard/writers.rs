//! Finding the instruction of a command that wrote some bytes.

use std::ops::Range;

use hornito_ir::SiteId;
use rustc_hash::FxHashMap;

use super::footprint::{Bits, Footprint, PAGE};

/// The writes in a footprint, by page.
pub(crate) struct Writers<'a>(FxHashMap<u64, Vec<Writer<'a>>>);

struct Writer<'a> {
    site: SiteId,
    bits: &'a Bits,
}

impl<'a> Writers<'a> {
    pub fn new(footprint: &'a Footprint) -> Self {
        let mut pages = FxHashMap::<_, Vec<_>>::default();
        for (key, bits) in footprint.marks().filter(|(key, _)| key.mode.writes()) {
            let writer = key.site.map(|site| Writer { site, bits });
            pages.entry(key.page).or_default().extend(writer);
        }
        Self(pages)
    }

    /// The first instruction that wrote any of `addresses`.
    pub fn of(&self, addresses: &Range<u64>) -> Option<SiteId> {
        let on_page = |page| {
            let writers = self.0.get(&page)?.iter();
            let wanted = Bits::of(page, addresses)?;
            let writers = writers.filter(|writer| !writer.bits.and(&wanted).is_empty());
            writers.map(|writer| writer.site).min_by_key(|site| site.0)
        };
        (addresses.start / PAGE..addresses.end.div_ceil(PAGE)).find_map(on_page)
    }
}
