//! Gives each local variable that stays in memory a shadow variable, with a word for each of its
//! own. So it does for the shared variables that stage cooperative matrices.

use hornito_ir::{
    Access, BlockId, Builder, Cfg, Context, Function, Kind, Origin, Space, Ty, Value, Variable,
    build,
};

use crate::passes::opt_promote::local_key;

/// A shadow variable of more words than this is filled by a loop.
const UNROLLED_FILL: u32 = 64;

/// For each of the shader's own variables, the key of its shadow.
#[derive(Default)]
pub(super) struct ShadowVariables {
    locals: Vec<Option<u32>>,
    /// Only those that stage matrices have one. The checker itself follows the others.
    shared: Vec<Option<u32>>,
}

/// What the function does with a variable, as far as it has been read.
#[derive(Clone)]
enum Filling {
    Nothing,
    /// One block stores constants to these words, and all loads come after that.
    Constants {
        block: BlockId,
        words: Vec<u64>,
        is_read: bool,
    },
    More,
}

impl ShadowVariables {
    /// Leaves out the variables that are filled with constants before they are read.
    pub fn add(function: &mut Function) -> Self {
        let uses = survey(function);
        let locals = &mut function.context.locals;
        let shadow = |(key, used): (usize, Filling)| {
            let Variable {
                id,
                size,
                is_shadow,
                holds_matrix,
                ..
            } = locals[key];
            let is_always_defined = match used {
                Filling::Nothing => true,
                Filling::Constants { mut words, .. } => {
                    words.sort_unstable();
                    words.dedup();
                    words.into_iter().eq(0..u64::from(size / 4))
                }
                Filling::More => false,
            };
            (!is_always_defined && !is_shadow).then(|| {
                locals.push(Variable {
                    id,
                    size,
                    is_shadow: true,
                    holds_matrix,
                    ..Variable::default()
                });
                locals.len() as u32 - 1
            })
        };
        Self {
            locals: uses.into_iter().enumerate().map(shadow).collect(),
            shared: shadow_stages(&mut function.context),
        }
    }

    /// The key of the shadow of the variable that an instruction loads, stores or declares.
    pub(crate) fn key_for(&self, function: &Function, value: Value) -> Option<u32> {
        let inst = &function[value];
        match inst.kind {
            Kind::Load(access) | Kind::Store(access) if access.space == Space::Shared => {
                *self.shared.get(function.constant(inst.args[0])? as usize)?
            }
            _ => *self.locals.get(local_key(function, value)?)?,
        }
    }
}

fn shadow_stages(context: &mut Context) -> Vec<Option<u32>> {
    let keys = 0..context.shared.len();
    let shadow = |key: usize| {
        let stage = Some(&context.shared[key]).filter(|it| it.is_staging)?;
        context.shared.push(Variable {
            offset: context.shared_size() as u32,
            is_shadow: true,
            ..stage.clone()
        });
        Some(context.shared.len() as u32 - 1)
    };
    keys.map(shadow).collect()
}

fn survey(function: &Function) -> Vec<Filling> {
    let mut uses = vec![Filling::Nothing; function.context.locals.len()];
    let dominators = Cfg::new(function).dominators();
    for (id, block) in function.blocks.iter().enumerate() {
        for &value in &block.body {
            let inst = &function[value];
            let Some(key) =
                local_key(function, value).filter(|_| !matches!(inst.kind, Kind::Declare(_)))
            else {
                continue;
            };
            if matches!(uses[key], Filling::Nothing) {
                uses[key] = Filling::Constants {
                    block: id,
                    words: Vec::new(),
                    is_read: false,
                };
            }
            let Filling::Constants {
                block: home,
                words,
                is_read,
            } = &mut uses[key]
            else {
                continue;
            };
            let constant = |position: usize| {
                inst.args
                    .get(position)
                    .and_then(|&arg| function.constant(arg))
            };
            match (inst.kind, constant(1), constant(3)) {
                (Kind::Store(access), Some(offset), Some(_)) if id == *home && !*is_read => {
                    words.extend(offset / 4..(offset + u64::from(access.size)).div_ceil(4));
                }
                (Kind::Load(_), ..) if dominators.is_ancestor(*home, id) => *is_read = true,
                _ => uses[key] = Filling::More,
            }
        }
    }
    uses
}

/// Gives every word of the shadow variable `key` the same origin.
pub(super) fn fill(b: &mut Builder, key: u32, origin: Origin) -> Value {
    let size = b.function.context.locals[key as usize].size;
    let key = b.word(key);
    let zero = b.word(0);
    let origin = b.word(origin.0);
    let store = |b: &mut Builder, offset| {
        b.emit(
            Kind::Store(Access::new(Space::Local, 4)),
            Ty::Void,
            &[key, offset, zero, origin],
        );
    };
    if size <= 4 * UNROLLED_FILL {
        for offset in (0..size).step_by(4) {
            let offset = b.word(offset);
            store(b, offset);
        }
        return zero;
    }
    let (header, params) = b.enter_loop(vec![zero]);
    let [again, done] = [b.label(), b.label()];
    store(b, params[0]);
    let next = build!(b, IAdd({ params[0] }, 4));
    let continues = build!(b, ULess(next, { b.word(size) }));
    b.branch(continues, (again, Vec::new()), (done, Vec::new()));
    b.enter(again);
    b.repeat(header, vec![next]);
    b.enter(done);
    zero
}
