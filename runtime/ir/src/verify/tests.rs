//! Each rule refuses a function that breaks it, and accepts the nearest one that does not.

use super::operands::{LONG_SHIFT, NO_VARIABLE, PAST_SUBGROUP, READ_ONLY};
use super::verified::{NO_INPUT, NOT_LOWERED, NOT_UNIFORM, PAST_LIMIT, WRONG_UNIFORMITY};
use super::*;
use crate::analysis::{Packing, Uniformity};
use crate::function::{Context, Edge, Variable};
use crate::instruction::{
    Access, Atomic, Call, ImageCall, ImageOp, Input, Ordering, Probe, Product, Scope, Space,
    Subgroup,
};
use crate::ops::Op;

/// The keys of the variables that every [`Draft`] has.
const LOCAL: u32 = 0;
const TABLE: u32 = 1;

type Outcome = Result<(), &'static str>;

/// A function that is put together without the builder, which would fold its faults away.
struct Draft {
    function: Function,
    zero: Value,
    /// A varying word.
    lane: Value,
}

impl Draft {
    fn new() -> Self {
        let local = Variable {
            size: 16,
            ..Variable::default()
        };
        let table = Variable {
            contents: Some([0; 16].into()),
            ..local.clone()
        };
        let mut function = Function::new(Context {
            workgroup_size: [64, 1, 1],
            subgroup_size: 32,
            locals: vec![local, table],
            ..Context::default()
        });
        function.blocks = vec![Block::default(); 2];
        function.blocks[0].exit = jump(1, &[]);
        let zero = function.add_word(0);
        let index = Kind::Input(Input::LocalInvocationIndex);
        let lane = function.add(index, Ty::Word, &[], SiteId::default());
        Self {
            function,
            zero,
            lane,
        }
    }

    fn add(&mut self, kind: Kind, ty: Ty, args: &[Value]) -> Value {
        let value = self.function.add(kind, ty, args, SiteId::default());
        if !kind.is_floating() {
            self.function.blocks[1].body.push(value);
        }
        value
    }

    fn load(&mut self, access: Access, key: u32, ty: Ty) -> Value {
        let key = self.function.add_word(key);
        self.add(Kind::Load(access), ty, &[key, self.lane, self.zero])
    }

    fn store(&mut self, access: Access, key: u32, values: &[Value]) {
        let place = [self.function.add_word(key), self.lane, self.zero];
        self.add(Kind::Store(access), Ty::Void, &[&place, values].concat());
    }

    /// Ends block 1 with a jump that passes `arg` to a new block.
    fn pass_on(&mut self, arg: Value) {
        let ty = self.function[arg].ty;
        let param = self.function.add(Kind::Param, ty, &[], SiteId::default());
        self.function.blocks[1].exit = jump(2, &[arg]);
        self.function.blocks.push(Block {
            params: vec![param],
            ..Block::default()
        });
    }

    fn judge_with(self, packing: Packing, uniformity: Uniformity) -> Outcome {
        let specialized = Specialized {
            function: self.function,
            packing,
            uniformity,
        };
        Verified::new(specialized)
            .map(drop)
            .map_err(|fault| fault.problem)
    }

    fn judge(self, packing: Packing) -> Outcome {
        verify(&self.function).map_err(|fault| fault.problem)?;
        let uniformity = Uniformity::new(&self.function, packing);
        self.judge_with(packing, uniformity)
    }
}

fn jump(target: BlockId, args: &[Value]) -> Exit {
    Exit::Jump(Edge {
        target,
        args: args.to_vec(),
    })
}

fn judge<T>(write: impl FnOnce(&mut Draft) -> T) -> Outcome {
    let mut draft = Draft::new();
    write(&mut draft);
    draft.judge(None)
}

#[test]
fn read_only_memory_cannot_be_stored_to() {
    let store = |space, key, words: u8| {
        judge(|d| {
            d.store(
                Access::new(space, 4 * words),
                key,
                &vec![d.lane; words.into()],
            )
        })
    };
    for words in [1, 2] {
        assert_eq!(store(Space::Storage, 0, words), Ok(()));
        assert_eq!(store(Space::Uniform, 0, words), Err(READ_ONLY));
        assert_eq!(store(Space::PushConstant, 0, words), Err(READ_ONLY));
        assert_eq!(store(Space::Table, TABLE, words), Err(READ_ONLY));
    }
}

#[test]
fn an_atomic_needs_memory_that_invocations_share() {
    let atomic = |space| {
        let ordering = Ordering::relaxed(Scope::Device);
        let atomic = Atomic {
            space,
            size: 4,
            op: Op::IAdd,
            ordering,
        };
        judge(|d| d.add(Kind::Atomic(atomic), Ty::Word, &[d.zero; 4]))
    };
    assert_eq!(atomic(Space::Shared), Ok(()));
    for space in [
        Space::Uniform,
        Space::PushConstant,
        Space::Table,
        Space::Local,
    ] {
        assert_eq!(atomic(space), Err(READ_ONLY));
    }
}

#[test]
fn a_table_and_a_local_variable_are_not_taken_for_each_other() {
    let load = |space, key| judge(|d| d.load(Access::new(space, 4), key, Ty::Word));
    assert_eq!(load(Space::Local, LOCAL), Ok(()));
    assert_eq!(load(Space::Table, TABLE), Ok(()));
    assert_eq!(load(Space::Local, TABLE), Err(NO_VARIABLE));
    assert_eq!(load(Space::Table, LOCAL), Err(NO_VARIABLE));
    assert_eq!(load(Space::Local, 2), Err(NO_VARIABLE));
}

#[test]
fn a_table_has_all_its_bytes() {
    let outcome = judge(|d| {
        d.function.context.locals[TABLE as usize].size += 4;
        d.load(Access::new(Space::Table, 4), TABLE, Ty::Word)
    });
    assert_eq!(outcome, Err(NO_VARIABLE));
}

#[test]
fn a_run_has_two_to_four_words_and_is_not_local() {
    let load = |space, size| judge(|d| d.load(Access::new(space, size), LOCAL, Ty::Void));
    assert_eq!(load(Space::Storage, 12), Ok(()));
    assert_eq!(load(Space::Local, 8), Err(ILL_TYPED));
    for size in [0, 5, 20] {
        assert_eq!(load(Space::Storage, size), Err(ILL_TYPED));
    }
    assert_eq!(
        judge(|d| d.store(Access::new(Space::Storage, 0), 0, &[])),
        Err(ILL_TYPED)
    );
}

#[test]
fn an_index_is_shifted_by_less_than_its_width() {
    let load = |shift| {
        let access = Access {
            shift,
            ..Access::new(Space::Storage, 4)
        };
        judge(|d| d.load(access, 0, Ty::Word))
    };
    assert_eq!(load(31), Ok(()));
    assert_eq!(load(32), Err(LONG_SHIFT));
}

#[test]
fn longs_booleans_and_marks_are_lowered_before_they_run() {
    for (ty, size) in [(Ty::Long, 8), (Ty::Bool, 4)] {
        let access = Access::new(Space::Storage, size);
        assert_eq!(judge(|d| d.load(access, 0, ty)), Err(NOT_LOWERED));
        let stored = judge(|d| {
            let value = d.add(Kind::Const(0), ty, &[]);
            d.store(access, 0, &[value]);
        });
        assert_eq!(stored, Err(NOT_LOWERED));
    }
    let read = Kind::Call(Call::Probe(Probe::Read));
    assert_eq!(
        judge(|d| d.add(read, Ty::Word, &[d.lane])),
        Err(NOT_LOWERED)
    );
}

const PRODUCT: Product = Product {
    rows: 8,
    columns: 8,
    depth: 8,
    is_float: true,
    subgroup_size: 32,
};

fn call(call: Call, arity: usize, ty: Ty) -> Outcome {
    judge(|d| d.add(Kind::Call(call), ty, &vec![d.lane; arity]))
}

#[test]
fn a_call_has_exactly_its_operands_and_its_type() {
    let image = |places| {
        Call::Image(ImageCall {
            op: ImageOp::Extent,
            places,
            high_words: false,
            residency: false,
        })
    };
    let calls = [
        (Call::Clock, 0),
        (image(0b100_0001), 2),
        (Call::Product(PRODUCT), 6),
        (Call::Probe(Probe::Begin), 3),
    ];
    for (kind, arity) in calls {
        for given in 0..8 {
            let expected = if given == arity {
                Ok(())
            } else {
                Err(ILL_TYPED)
            };
            assert_eq!(
                call(kind, given, Ty::Void),
                expected,
                "{kind:?} with {given}"
            );
        }
        assert_eq!(call(kind, arity, Ty::Word), Err(ILL_TYPED));
    }
    assert_eq!(
        call(image(0b10), 1, Ty::Void),
        Err(ILL_TYPED),
        "it names no image"
    );
}

#[test]
fn a_product_is_of_matrices_that_the_subgroup_can_hold() {
    for product in [
        Product { rows: 4, ..PRODUCT },
        Product {
            subgroup_size: 64,
            ..PRODUCT
        },
    ] {
        assert_eq!(
            call(Call::Product(product), 6, Ty::Void),
            Err(PAST_SUBGROUP)
        );
    }
}

#[test]
fn ballots_and_clusters_stay_in_their_subgroup() {
    let ballot = |word, size| {
        judge(|d| {
            d.function.context.subgroup_size = size;
            let predicate = d.add(Kind::Const(0), Ty::Bool, &[]);
            d.add(
                Kind::Subgroup(Subgroup::Ballot(word)),
                Ty::Word,
                &[predicate],
            )
        })
    };
    assert_eq!(ballot(1, 64), Ok(()));
    assert_eq!(ballot(1, 32), Err(PAST_SUBGROUP));
    assert_eq!(ballot(0, 48), Err(PAST_SUBGROUP));
    let reduce = |cluster| {
        let kind = Kind::Subgroup(Subgroup::Reduce(Op::IAdd, cluster));
        judge(|d| d.add(kind, Ty::Word, &[d.lane, d.zero]))
    };
    assert_eq!(reduce(32), Ok(()));
    assert_eq!([0, 3, 64].map(reduce), [Err(PAST_SUBGROUP); 3]);
}

#[test]
fn each_part_picks_a_result_of_its_own() {
    let parts = |numbers: &[u32]| {
        judge(|d| {
            let clock = d.add(Kind::Call(Call::Clock), Ty::Void, &[]);
            for &number in numbers {
                d.add(Kind::Part(number), Ty::Word, &[clock]);
            }
        })
    };
    assert_eq!(parts(&[1, 0]), Ok(()));
    assert_eq!(parts(&[2]), Err(STRAY_PART));
    assert_eq!(parts(&[1, 0, 1]), Err(STRAY_PART));
}

#[test]
fn a_part_directly_follows_its_parent() {
    let outcome = judge(|d| {
        let [first, _] = [(); 2].map(|()| d.add(Kind::Call(Call::Clock), Ty::Void, &[]));
        d.add(Kind::Part(0), Ty::Word, &[first])
    });
    assert_eq!(outcome, Err(STRAY_PART));
}

#[test]
fn a_value_is_defined_once() {
    let outcome = judge(|d| {
        let value = d.add(Kind::Op(Op::Copy), Ty::Word, &[d.lane]);
        d.function.blocks[1].body.push(value);
    });
    assert_eq!(outcome, Err(DEFINED_TWICE));
}

#[test]
fn a_parameter_has_a_value() {
    assert_eq!(judge(|d| d.pass_on(d.lane)), Ok(()));
    let outcome = judge(|d| {
        let nothing = d.add(Kind::Undef, Ty::Void, &[]);
        d.pass_on(nothing);
    });
    assert_eq!(outcome, Err(ILL_TYPED));
}

#[test]
fn edges_lead_from_the_prologue_to_other_blocks() {
    assert_eq!(
        judge(|d| d.function.blocks[0].exit = Exit::Return),
        Err(NO_PROLOGUE)
    );
    for target in [0, 2] {
        assert_eq!(
            judge(|d| d.function.blocks[1].exit = jump(target, &[])),
            Err(NO_TARGET)
        );
    }
}

#[test]
fn an_input_is_a_word_that_the_dispatch_supplies() {
    let input = |input, ty, packing| {
        let mut draft = Draft::new();
        draft.add(Kind::Input(input), ty, &[]);
        draft.judge(packing)
    };
    assert_eq!(input(Input::WorkgroupOffset(1), Ty::Word, Some(1)), Ok(()));
    assert_eq!(
        input(Input::WorkgroupOffset(1), Ty::Word, None),
        Err(NO_INPUT)
    );
    assert_eq!(
        input(Input::WorkgroupCount(3), Ty::Word, None),
        Err(NO_INPUT)
    );
    assert_eq!(
        input(Input::LocalInvocationIndex, Ty::Bool, None),
        Err(NO_INPUT)
    );
}

#[test]
fn the_workgroup_is_within_the_limits() {
    let sized = |size| judge(|d| d.function.context.workgroup_size = size);
    assert_eq!(sized([32, 32, 1]), Ok(()));
    for size in [[0, 1, 1], [1025, 1, 1], [1 << 16, 1 << 16, 1]] {
        assert_eq!(sized(size), Err(PAST_LIMIT));
    }
    let huge = Variable {
        size: u32::MAX,
        ..Variable::default()
    };
    assert_eq!(
        judge(|d| d.function.context.shared.push(huge)),
        Err(PAST_LIMIT)
    );
    assert_eq!(Draft::new().judge(Some(3)), Err(PAST_LIMIT));
}

#[test]
fn bases_and_identities_are_uniform() {
    let load = Kind::Load(Access::new(Space::Storage, 4));
    assert_eq!(
        judge(|d| d.add(load, Ty::Word, &[d.zero, d.zero, d.lane])),
        Err(NOT_UNIFORM)
    );
    let scan = Kind::Subgroup(Subgroup::InclusiveScan(Op::IAdd));
    assert_eq!(
        judge(|d| d.add(scan, Ty::Word, &[d.lane, d.lane])),
        Err(NOT_UNIFORM)
    );
}

#[test]
fn the_uniformity_of_another_function_is_refused() {
    // Each is analysed with a uniform operand, and then given a varying one.
    let writers: [fn(&mut Draft, Value); 3] = [
        |d, operand| _ = d.add(Kind::Op(Op::Copy), Ty::Word, &[operand]),
        |d, operand| d.pass_on(operand),
        |d, operand| {
            if operand == d.lane {
                d.function.add_word(1);
            }
        },
    ];
    for write in writers {
        let [mut analysed, mut given] = [Draft::new(), Draft::new()];
        let [zero, lane] = [analysed.zero, given.lane];
        write(&mut analysed, zero);
        write(&mut given, lane);
        let uniformity = Uniformity::new(&analysed.function, None);
        assert_eq!(given.judge_with(None, uniformity), Err(WRONG_UNIFORMITY));
    }
}

#[test]
fn the_uniformity_for_another_packing_is_refused() {
    let mut draft = Draft::new();
    let load = Kind::Load(Access::new(Space::Shared, 4));
    draft.add(load, Ty::Word, &[draft.zero; 3]);
    let uniformity = Uniformity::new(&draft.function, None);
    assert_eq!(draft.judge_with(Some(0), uniformity), Err(WRONG_UNIFORMITY));
}
