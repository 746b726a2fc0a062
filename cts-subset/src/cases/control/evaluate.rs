//! Runs a random program on the host, one subgroup at a time, with maximal reconvergence.

use super::program::{
    Array, Block, CELLS, Condition, Expression, INPUT_WORDS, Program, Statement, VARIABLES, initial,
};

/// One bit for each invocation of a subgroup.
type Mask = u128;

#[derive(Default)]
struct Invocation {
    index: u32,
    workgroup: u32,
    variables: [u32; VARIABLES],
    arrays: [[u32; CELLS as usize]; 3],
}

/// The invocations that have left a block early.
#[derive(Default)]
struct Exits {
    /// These wait for the next iteration of the innermost loop.
    continued: Mask,
    /// These wait for the end of the function.
    returned: Mask,
}

struct Subgroup<'a> {
    program: &'a Program,
    input: &'a [u32],
    invocations: Vec<Invocation>,
    /// The counters of the current function's loops, outermost first.
    counters: Vec<u32>,
}

/// The rows that the invocations with these indices write, if they form a subgroup of `workgroup`.
pub fn evaluate(
    program: &Program,
    input: &[u32],
    workgroup: u32,
    indices: std::ops::Range<u32>,
) -> Vec<u32> {
    let all = Mask::MAX >> (Mask::BITS - indices.len() as u32);
    let arrays = [std::array::from_fn(|cell| cell as u32); 3];
    let invocations = indices
        .map(|index| Invocation {
            index,
            workgroup,
            arrays,
            ..Default::default()
        })
        .collect();
    let mut subgroup = Subgroup {
        program,
        input,
        invocations,
        counters: Vec::new(),
    };
    let start = (0..VARIABLES).map(|variable| Statement::Assign(variable, initial(variable)));
    let call_last = Statement::Call(program.0.len() - 1);
    let main = Block(start.chain([call_last]).collect());
    subgroup.block(&main, all, &mut Exits::default());
    let row = |Invocation {
                   arrays, variables, ..
               }: &Invocation| {
        let [buffer, private, shared] =
            [Array::Buffer, Array::Private, Array::Shared].map(|array| arrays[array as usize]);
        [&buffer[..], &private, &shared, variables].concat()
    };
    subgroup.invocations.iter().flat_map(row).collect()
}

fn lanes(mask: Mask) -> impl Iterator<Item = usize> {
    (0..(Mask::BITS - mask.leading_zeros()) as usize).filter(move |lane| mask >> lane & 1 == 1)
}

fn filter(mask: Mask, keep: impl Fn(usize) -> bool) -> Mask {
    lanes(mask)
        .filter(|&lane| keep(lane))
        .map(|lane| 1 << lane)
        .sum()
}

impl Subgroup<'_> {
    fn value(&self, expression: &Expression, lane: usize) -> u32 {
        let invocation = &self.invocations[lane];
        match expression {
            Expression::Constant(value) => *value,
            Expression::Variable(variable) => invocation.variables[*variable],
            Expression::Index => invocation.index,
            Expression::Workgroup => invocation.workgroup,
            Expression::Counter(depth) => self.counters[*depth],
            Expression::Input(index) => {
                self.input[(self.value(index, lane) % INPUT_WORDS) as usize]
            }
            Expression::Load(array, index) => {
                invocation.arrays[*array as usize][(self.value(index, lane) % CELLS) as usize]
            }
            Expression::Binary((_, apply), operands) => apply(
                self.value(&operands[0], lane),
                self.value(&operands[1], lane),
            ),
        }
    }

    fn holds(&self, Condition { value, threshold }: &Condition, active: Mask) -> Mask {
        filter(active, |lane| self.value(value, lane) % 8 < *threshold)
    }

    /// Returns the invocations that reach the block's end.
    fn block(&mut self, block: &Block, active: Mask, exits: &mut Exits) -> Mask {
        block.0.iter().fold(active, |active, statement| {
            if active == 0 {
                0
            } else {
                self.statement(statement, active, exits)
            }
        })
    }

    fn statement(&mut self, statement: &Statement, active: Mask, exits: &mut Exits) -> Mask {
        let leave = |taken: Mask, exit: &mut Mask| {
            *exit |= taken;
            active & !taken
        };
        match statement {
            Statement::Assign(variable, value) => {
                lanes(active).for_each(|lane| {
                    self.invocations[lane].variables[*variable] = self.value(value, lane)
                });
            }
            Statement::Swap(a, b) => {
                lanes(active).for_each(|lane| self.invocations[lane].variables.swap(*a, *b))
            }
            Statement::Store(array, index, value) => lanes(active).for_each(|lane| {
                let cell = (self.value(index, lane) % CELLS) as usize;
                self.invocations[lane].arrays[*array as usize][cell] = self.value(value, lane);
            }),
            Statement::Ballot(variable) => {
                let digest = (0..4).fold(0u32, |sum, i| {
                    sum.wrapping_add(((active >> (32 * i)) as u32).wrapping_mul(i + 1))
                });
                for lane in lanes(active) {
                    let variable = &mut self.invocations[lane].variables[*variable];
                    *variable = variable.wrapping_mul(3).wrapping_add(digest);
                }
            }
            Statement::Call(function) => {
                let callers = std::mem::take(&mut self.counters);
                self.block(&self.program.0[*function], active, &mut Exits::default());
                self.counters = callers;
            }
            Statement::If(condition, then, otherwise) => {
                let taken = self.holds(condition, active);
                return self.block(then, taken, exits)
                    | self.block(otherwise, active & !taken, exits);
            }
            Statement::Loop {
                trips,
                tested_at_end,
                body,
                ..
            } => {
                let trips = |lane| (self.value(trips, lane) % 5).max((*tested_at_end).into());
                let trips: Vec<u32> = (0..self.invocations.len()).map(trips).collect();
                let mut looping = active;
                for counter in 0..4 {
                    let mut inner = Exits::default();
                    self.counters.push(counter);
                    looping = self.block(
                        body,
                        filter(looping, |lane| counter < trips[lane]),
                        &mut inner,
                    ) | inner.continued;
                    self.counters.pop();
                    exits.returned |= inner.returned;
                }
                return active & !exits.returned;
            }
            Statement::Switch(selector, arms) => {
                let label = |lane| {
                    Some(self.value(selector, lane) % 6)
                        .filter(|&x| arms.iter().any(|arm| arm.label == Some(x)))
                };
                let entering: Vec<Mask> = arms
                    .iter()
                    .map(|arm| filter(active, |lane| label(lane) == arm.label))
                    .collect();
                let mut inner = Exits::default();
                let mut falling = 0;
                for (arm, entering) in arms.iter().zip(entering) {
                    let finished = self.block(&arm.body, entering | falling, &mut inner);
                    falling = if arm.falls_through { finished } else { 0 };
                }
                return leave(inner.continued, &mut exits.continued)
                    & leave(inner.returned, &mut exits.returned);
            }
            Statement::Break(condition) => return active & !self.holds(condition, active),
            Statement::Continue(condition) => {
                return leave(self.holds(condition, active), &mut exits.continued);
            }
            Statement::Return(condition) => {
                return leave(self.holds(condition, active), &mut exits.returned);
            }
        }
        active
    }
}
