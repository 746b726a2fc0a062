//! From an app's geometry to a structure.
//!
//! `gather` reads the items. A build then has `hierarchy` sort them into nodes, and an update keeps
//! the nodes that there are. Both end by fitting the nodes' boxes to the items.

mod gather;
mod geometry;
mod hierarchy;
mod vertex;

use hornito_base::options::Kind;
use hornito_memory::MemoryRange;

use self::gather::Items;
pub use self::geometry::{Geometry, Inputs, Place, PrimitiveRange, Shape, Triangles};
pub(crate) use self::hierarchy::DEPTH;
use self::hierarchy::Hierarchy;
pub use self::vertex::{Component, VertexFormat};
use crate::bounds::Bounds;
use crate::copy::require_room;
use crate::layout::{Child, Content, Header, Link, WIDTH, node};
use crate::{Defect, Result, filled, with_room};

/// What one structure is to hold.
pub struct Build<'a> {
    /// Every geometry has the shape that goes with this.
    pub content: Content,
    /// `VkBuildAccelerationStructureFlagsKHR`.
    pub flags: u32,
    pub geometries: &'a [Geometry],
    /// One for each geometry.
    pub ranges: &'a [PrimitiveRange],
}

impl Build<'_> {
    /// The primitives that it is given, inactive ones included.
    pub fn count(&self) -> u64 {
        self.ranges.iter().map(|range| u64::from(range.count)).sum()
    }

    /// Builds the structure in `target`.
    pub fn run(&self, inputs: &mut dyn Inputs, target: &MemoryRange) -> Result {
        require_room(target, self.content.greatest_size(self.count()))?;
        let items = Items::gather(self, inputs)?;
        self.write(Hierarchy::new(&items.bounds)?, &items, target)
    }

    /// Makes `target` an update of `source`, which may be the same memory. An update that Vulkan
    /// forbids is reported, and done as a build.
    pub fn update(
        &self,
        inputs: &mut dyn Inputs,
        source: &MemoryRange,
        target: &MemoryRange,
    ) -> Result {
        let header = Header::of_source(source)?;
        let problem = if header.flags & Header::ALLOW_UPDATE == 0 {
            "was built without `ALLOW_UPDATE`"
        } else if header.content != self.content || u64::from(header.given_count) != self.count() {
            "was built from another kind or number of primitives"
        } else {
            require_room(target, header.size())?;
            let items = Items::gather(self, inputs)?;
            match Hierarchy::of_structure(&header, source, &items)? {
                Some(hierarchy) => return self.write(hierarchy, &items, target),
                None => "was built with other primitives active",
            }
        };
        let message = format!("the acceleration structure to update {problem}");
        inputs.report(Defect::new(Kind::UndefinedOperation, message));
        self.run(inputs, target)
    }

    fn write(&self, mut hierarchy: Hierarchy, items: &Items, target: &MemoryRange) -> Result {
        let item_words = self.content.item_words();
        let mut ordered: Vec<u32> = with_room(items.words.len())?;
        for &given in &hierarchy.order {
            ordered.extend(items.item(given as usize));
        }
        // Children come after their parent, so going backwards finds their boxes done.
        let mut node_bounds = filled(Bounds::EMPTY, hierarchy.nodes.len())?;
        for (number, words) in hierarchy.nodes.iter_mut().enumerate().rev() {
            for slot in 0..WIDTH {
                let mut bounds = Bounds::EMPTY;
                match Child::from_word(words[node::CHILDREN + slot]) {
                    Child::Node(0) => {}
                    Child::Node(child) => {
                        bounds = *node_bounds.get(child as usize).unwrap_or(&bounds)
                    }
                    Child::Leaf(leaf) => {
                        let leaf =
                            leaf.start as usize..hierarchy.order.len().min(leaf.end as usize);
                        for position in leaf {
                            bounds = bounds.join(items.bounds[hierarchy.order[position] as usize]);
                            ordered[(position + 1) * item_words - 1] =
                                Link::new(number as u32, slot).0;
                        }
                    }
                }
                for axis in 0..3 {
                    words[node::sides(axis, false) + slot] = bounds.low[axis].to_bits();
                    words[node::sides(axis, true) + slot] = bounds.high[axis].to_bits();
                }
                node_bounds[number] = node_bounds[number].join(bounds);
            }
        }
        let header = Header {
            content: self.content,
            flags: self.flags,
            node_count: hierarchy.nodes.len() as u32,
            item_count: hierarchy.order.len() as u32,
            given_count: self.count() as u32,
            bounds: node_bounds[0],
        };
        let mut offset = 0;
        for part in [&header.words(), hierarchy.nodes.as_flattened(), &ordered] {
            target.write(offset, bytemuck::cast_slice(part));
            offset += size_of_val(part) as u64;
        }
        Ok(())
    }
}
