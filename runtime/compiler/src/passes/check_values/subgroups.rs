//! Emits the shadows of the instructions that work across a subgroup.

use hornito_base::options::Kind as Check;
use hornito_ir::{Call, Deal, Input, Kind, Op, Product, Subgroup, Ty, Value, Values, build};

use super::{Instrumenter, Shadow};

impl Instrumenter<'_> {
    pub(super) fn shuffle(&mut self, value: Value) -> Shadow {
        let [word, source] = [0, 1].map(|position| self.function[value].args[position]);
        let mut shadow = Shadow::from_origin(match self.shadow_of(word) {
            Some(shadow) => self.shuffled(shadow.origin, source),
            None => self.word(0),
        });
        if self.has_varying_bits(value) {
            let bits = self.undefined_bits(word);
            shadow.bits = Some(self.shuffled(bits, source));
        }
        if self.checks.has(Check::UndefinedOperation) {
            let is_inactive = self.is_inactive(source);
            shadow.origin = build!(
                self,
                Select(is_inactive, { self.here() }, { shadow.origin })
            );
            shadow.bits = shadow
                .bits
                .map(|bits| build!(self, Select(is_inactive, 0xffff_ffff, bits)));
        }
        let of_source = self.origin(source);
        self.spoiled(shadow, of_source)
    }

    fn shuffled(&mut self, word: Value, source: Value) -> Value {
        self.emit(Kind::Subgroup(Subgroup::Shuffle), Ty::Word, &[word, source])
    }

    fn is_inactive(&mut self, invocation: Value) -> Value {
        let everyone = self.constant(Ty::Bool, u64::MAX);
        let mut active = self.word(0);
        for word in 0..self.function.context.subgroup_size.div_ceil(32) {
            let ballot = self.emit(
                Kind::Subgroup(Subgroup::Ballot(word as u8)),
                Ty::Word,
                &[everyone],
            );
            active = build!(
                self,
                Select(
                    IEqual(UShr(invocation, 5), { self.word(word) }),
                    ballot,
                    active
                )
            );
        }
        build!(self, IEqual(And(UShr(active, invocation), 1), 0))
    }

    /// The origin of the result of any other subgroup instruction.
    pub(super) fn across_subgroup(&mut self, op: Subgroup, args: &[Value]) -> Option<Value> {
        let combine = match op {
            Subgroup::Reduce(_, cluster) => Subgroup::Reduce(Op::UMax, cluster),
            Subgroup::InclusiveScan(_) => Subgroup::InclusiveScan(Op::UMax),
            Subgroup::ExclusiveScan(_) => Subgroup::ExclusiveScan(Op::UMax),
            // Of a ballot, an invocation may well use only the bits that are defined.
            _ => return self.merged(args),
        };
        let args = [self.merged(args)?, self.word(0)];
        Some(self.emit(Kind::Subgroup(combine), Ty::Word, &args))
    }

    /// Nothing may come between a matrix product and its parts, so their origins are emitted ahead
    /// of it.
    ///
    /// An element of the result is undefined if its row of the first factor, its column of the
    /// second or its addend has anything undefined. Shaders pad matrices with unwritten rows and
    /// columns, whose results they do not use.
    pub(super) fn before_product(&mut self, value: Value) {
        let Kind::Call(Call::Product(product)) = self.function[value].kind else {
            return;
        };
        let [first, second, result] = product.deals();
        let args = self.function[value].args.clone();
        let (first_factor, rest) = args.split_at(first.length() as usize);
        let (second_factor, addends) = rest.split_at(second.length() as usize);

        // The first factor is dealt out transposed.
        let rows = self.column_origins(product, first, first_factor);
        let columns = self.column_origins(product, second, second_factor);
        let own_rows = rows.map(|rows| self.origins_of_own_rows(product, &rows));
        self.part_origins.clear();
        for (component, &addend) in addends.iter().enumerate() {
            let height = result.band_height as usize;
            let of_row = own_rows.as_ref().map(|rows| rows[component % height]);
            let of_column = columns.as_ref().map(|columns| columns[component / height]);
            let origins = [self.merged(&[addend]), of_row, of_column]
                .into_iter()
                .flatten()
                .collect();
            let origin = self.combined(Op::UMax, origins);
            self.part_origins.push(origin);
        }
    }

    /// For each column that the invocation holds a part of, the origin that stands for the whole
    /// column.
    fn column_origins(
        &mut self,
        product: Product,
        deal: Deal,
        components: &[Value],
    ) -> Option<Values> {
        if components
            .iter()
            .all(|&component| self.shadow_of(component).is_none())
        {
            return None;
        }
        let invocation = self.invocation(product);
        let mut origins = Values::new();
        for part in components.chunks(deal.band_height as usize) {
            let mut origin = self.merged(part).unwrap_or_else(|| self.word(0));
            for bit in deal.abreast.ilog2()..product.subgroup_size.ilog2() {
                let in_other_band = build!(self, Xor(invocation, { self.word(1 << bit) }));
                origin = build!(self, UMax(origin, { self.shuffled(origin, in_other_band) }));
            }
            origins.push(origin);
        }
        Some(origins)
    }

    /// Fetches, from the invocations that have them, the origins of the rows in this one's band of
    /// the result.
    fn origins_of_own_rows(&mut self, product: Product, rows: &[Value]) -> Values {
        let [first, _, result] = product.deals();
        let band = build!(
            self,
            UDiv({ self.invocation(product) }, { self.word(result.abreast) })
        );
        let top = build!(self, IMul(band, { self.word(result.band_height) }));
        let abreast = self.word(first.abreast);
        let mut origins = Values::new();
        for offset in 0..result.band_height {
            let row = build!(self, IAdd(top, { self.word(offset) }));
            let holder = build!(self, UMod(row, abreast));
            let mut origin = self.shuffled(rows[0], holder);
            for (turn, &of_turn) in (0..).zip(rows).skip(1) {
                let is_turn = build!(self, IEqual(UDiv(row, abreast), { self.word(turn) }));
                origin = build!(
                    self,
                    Select(is_turn, { self.shuffled(of_turn, holder) }, origin)
                );
            }
            origins.push(origin);
        }
        origins
    }

    fn invocation(&mut self, product: Product) -> Value {
        let index = self.emit(Kind::Input(Input::LocalInvocationIndex), Ty::Word, &[]);
        build!(
            self,
            And(index, { self.word(u32::from(product.subgroup_size) - 1) })
        )
    }

    /// One of the results of a product or of an image instruction. Those of the latter share its
    /// shadow.
    pub(super) fn part(&self, value: Value, part: u32) -> Option<Shadow> {
        let parent = self.function[value].args[0];
        match self.function[parent].kind {
            Kind::Call(Call::Product(_)) => {
                self.part_origins[part as usize].map(Shadow::from_origin)
            }
            _ => self.shadow_of(parent),
        }
    }
}
