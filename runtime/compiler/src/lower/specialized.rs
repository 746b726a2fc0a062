//! An entry point's constants under a specialisation, whether or not it can be lowered.

use hornito_base::Result;
use hornito_base::options::ShaderOptions;
use hornito_spirv::{Id, Module};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Interface, Lowering};

/// Constants with more scalars are left out. The four offsets of a gather have this many.
const MOST_SCALARS: usize = 8;

/// What an entry point reaches, and the values of the module's constants.
pub struct Specialized {
    /// The entry point's function, and then its callees. A function follows all of its callers.
    pub functions: Vec<Id>,
    /// The global variables that those name.
    pub variables: Vec<Id>,
    /// Whether its descriptors come from heaps.
    pub has_heap_mappings: bool,
    constants: FxHashMap<Id, SmallVec<[u64; 1]>>,
}

impl Specialized {
    /// Evaluates the constants, and passes over those that have no value.
    pub fn new(module: &Module, options: &ShaderOptions) -> Result<Self> {
        let interface = Interface::new(module, options)?;
        let mut lowering = Lowering::empty(module, options, &interface);
        lowering.find_holders(&interface);
        for instruction in module.globals() {
            // A type that Hornito refuses may be just the one that a device lacks too.
            _ = lowering.global(instruction);
            lowering.spend(1)?;
        }
        let mut constants = FxHashMap::default();
        for (number, object) in lowering.objects.iter() {
            if object.scalars.len() > MOST_SCALARS {
                continue;
            }
            let values = object.scalars.iter();
            if let Some(values) = values.map(|&it| lowering.b.function.constant(it)).collect() {
                constants.insert(module.instruction(number).result, values);
            }
        }
        Ok(Self {
            functions: interface.functions.iter().map(|it| it.function).collect(),
            variables: interface.variables.iter().map(|it| it.id).collect(),
            has_heap_mappings: options.has_heap_mappings,
            constants,
        })
    }

    /// The bits of each scalar of a small constant. Empty for any other id.
    pub fn scalars(&self, id: Id) -> &[u64] {
        self.constants.get(&id).map_or(&[], |values| values)
    }

    /// The bits of a scalar constant, or 0 for any other id.
    pub fn scalar(&self, id: Id) -> u64 {
        self.scalars(id).first().copied().unwrap_or(0)
    }
}
