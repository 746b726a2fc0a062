//! Checks an access to shared memory against the size of its variable, where its indices do not
//! keep it inside.

use hornito_ir::{Access, Builder, Inst, Kind, Rule, Space, Ty, Value, Variable, build};

#[derive(Default)]
pub(super) struct Extents {
    /// The key of a table with the size of each shared variable, once an access has needed it.
    table: Option<u32>,
}

impl Extents {
    pub fn check(&mut self, b: &mut Builder, access: &Inst, size: u8) {
        let extent = self.variable_size(b, access.args[0]);
        let offset = access.args[1];
        let size = b.word(size.into());
        let fails = build!(
            b,
            BoolOr(ULess(extent, size), ULess(ISub(extent, size), offset))
        );
        b.check(Rule::Extent, fails, &[offset, extent]);
    }

    /// A pointer that was chosen between variables has a key that is only known at run time.
    fn variable_size(&mut self, b: &mut Builder, key: Value) -> Value {
        let context = &mut b.function.context;
        let table = *self.table.get_or_insert_with(|| {
            let sizes: Vec<u8> = context
                .shared
                .iter()
                .flat_map(|variable| variable.size.to_le_bytes())
                .collect();
            let size = sizes.len() as u32;
            context.locals.push(Variable {
                size,
                contents: Some(sizes.into()),
                ..Variable::default()
            });
            context.locals.len() as u32 - 1
        });
        // The builder folds this load if the key is a constant.
        let args = [b.word(table), build!(b, Shl(key, 2)), b.word(0)];
        b.emit(Kind::Load(Access::new(Space::Table, 4)), Ty::Word, &args)
    }
}
