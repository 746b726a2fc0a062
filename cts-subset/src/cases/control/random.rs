//! Seeded random structured programs, against their evaluation on the host.

use fastrand::Rng;

use super::evaluate::evaluate;
use super::program::{
    Arm, Array, Block, Condition, Expression, INPUT_WORDS, OPERATORS, Program, Statement, VARIABLES,
};
use crate::cases::subgroup;
use crate::harness::{Case, Gpu, Kernel, Outcome, compile, noise, seeds};

const GROUPS: u32 = 5;

/// Where a statement stands, which decides what it may be.
#[derive(Clone, Copy, Default)]
struct Context {
    nesting: usize,
    loops: usize,
    can_break: bool,
    /// How many functions it may call, from the first.
    callable: usize,
    /// Whether the set of active invocations is defined. In a switch it is not, even with maximal
    /// reconvergence.
    ballots: bool,
}

struct Generator(Rng);

impl Generator {
    fn program(seed: u64, ballots: bool) -> Program {
        let mut generator = Self(Rng::with_seed(seed));
        let function = |callable| {
            let (nesting, length) = if callable == 2 { (0, 7) } else { (2, 3) };
            let context = Context {
                nesting,
                callable,
                ballots,
                ..Context::default()
            };
            Block((0..length).map(|_| generator.statement(context)).collect())
        };
        Program((0..3).map(function).collect())
    }

    fn array(&mut self) -> Array {
        [Array::Private, Array::Shared, Array::Buffer][self.0.usize(..3)]
    }

    /// With `uniform`, an expression of only those values that are the same across a workgroup at
    /// first.
    fn expression(&mut self, context: Context, depth: u32, uniform: bool) -> Expression {
        match self.0.u32(..if depth == 0 { 6 } else { 14 }) {
            0 => Expression::Constant(self.0.u32(..) >> [0, 28, 30][self.0.usize(..3)]),
            1 if context.loops > 0 => Expression::Counter(self.0.usize(..context.loops)),
            2 if uniform => Expression::Workgroup,
            2 => Expression::Index,
            1 | 3..6 => Expression::Variable(self.0.usize(..if uniform { 2 } else { VARIABLES })),
            6 if !uniform => {
                Expression::Load(self.array(), Box::new(self.mixed(context, depth - 1)))
            }
            6..9 => Expression::Input(Box::new(self.expression(context, depth - 1, uniform))),
            _ => {
                let operands = [(); 2].map(|()| self.expression(context, depth - 1, uniform));
                Expression::Binary(
                    OPERATORS[self.0.usize(..OPERATORS.len())],
                    Box::new(operands),
                )
            }
        }
    }

    fn mixed(&mut self, context: Context, depth: u32) -> Expression {
        let uniform = self.0.u32(..3) == 0;
        self.expression(context, depth, uniform)
    }

    fn condition(&mut self, context: Context, at_most: u32) -> Condition {
        Condition {
            value: self.mixed(context, 2),
            threshold: self.0.u32(1..=at_most),
        }
    }

    fn block(&mut self, context: Context, at_least: usize) -> Block {
        let context = Context {
            nesting: context.nesting + 1,
            ..context
        };
        Block(
            (0..self.0.usize(at_least..4))
                .map(|_| self.statement(context))
                .collect(),
        )
    }

    fn statement(&mut self, context: Context) -> Statement {
        let variable = self.0.usize(..VARIABLES);
        if self.0.usize(..6) > context.nesting + 1 {
            return self.compound(context);
        }
        match self.0.u32(..14) {
            0 | 1 if context.can_break => Statement::Break(self.condition(context, 3)),
            2 | 3 if context.loops > 0 => Statement::Continue(self.condition(context, 4)),
            4 if context.nesting > 1 => Statement::Return(self.condition(context, 2)),
            // The functions may hold ballots, so a switch calls none.
            5 if context.callable > 0 => Statement::Call(self.0.usize(..context.callable)),
            6 => Statement::Swap(variable, variable ^ 1),
            7 | 8 => Statement::Store(self.array(), self.mixed(context, 1), self.mixed(context, 2)),
            9..13 if context.ballots => Statement::Ballot(self.0.usize(2..VARIABLES)),
            _ => {
                // Adding to the old value keeps every earlier assignment visible in the result.
                let operands = [
                    Expression::Variable(variable),
                    self.expression(context, 2, variable < 2),
                ];
                Statement::Assign(
                    variable,
                    Expression::Binary(OPERATORS[0], Box::new(operands)),
                )
            }
        }
    }

    fn compound(&mut self, context: Context) -> Statement {
        match self.0.u32(..7) {
            0..3 => Statement::If(
                self.condition(context, 7),
                self.block(context, 1),
                self.block(context, 0),
            ),
            3..6 => Statement::Loop {
                depth: context.loops,
                trips: self.mixed(context, 1),
                tested_at_end: self.0.u32(..3) == 0,
                body: self.block(
                    Context {
                        loops: context.loops + 1,
                        can_break: true,
                        ..context
                    },
                    2,
                ),
            },
            _ => {
                let mut labels = [None, Some(0), Some(1), Some(2), Some(4)];
                self.0.shuffle(&mut labels);
                let callable = if context.ballots { 0 } else { context.callable };
                let inner = Context {
                    nesting: context.nesting + 1,
                    can_break: true,
                    ballots: false,
                    callable,
                    ..context
                };
                let arms = labels[..3]
                    .iter()
                    .map(|&label| Arm {
                        label,
                        body: self.block(inner, 1),
                        falls_through: self.0.bool(),
                    })
                    .collect();
                Statement::Switch(self.mixed(context, 2), arms)
            }
        }
    }
}

fn check(gpu: &Gpu, program: &Program, kernel: Kernel, size: u32, subgroup_size: u32) -> Outcome {
    let input = noise(INPUT_WORDS as usize);
    let subgroup =
        |first: u32| evaluate(program, &input, first / size, first..first + subgroup_size);
    kernel.groups(GROUPS).check(
        gpu,
        &input,
        (0..size * GROUPS)
            .step_by(subgroup_size as usize)
            .flat_map(subgroup),
    )
}

/// Checks a program without ballots, whose invocations cannot observe each other.
fn independent(gpu: &Gpu, seed: u64, optimized: bool) -> Outcome {
    let program = Generator::program(seed, false);
    let size = [64, 1, 13, 200][seed as usize % 4];
    let mut kernel = Kernel::glsl(size, &program.glsl("lid"))?;
    if optimized {
        kernel.words = compile::optimize(&kernel.words)?;
    }
    check(gpu, &program, kernel, size, 1)
}

/// Checks a program with ballots, which show which invocations run together.
fn reconverging(gpu: &Gpu, seed: u64) -> Outcome {
    gpu.require("shader_maximal_reconvergence")?;
    let program = Generator::program(seed, true);
    let offered = gpu.query::<ash::vk::PhysicalDeviceVulkan13Properties<'_>>();
    let size = subgroup::SIZES[seed as usize % subgroup::SIZES.len()];
    let size = size.clamp(offered.min_subgroup_size, offered.max_subgroup_size);
    let mut kernel = Kernel::glsl(128, &program.glsl(subgroup::LOCAL_INDEX))?.subgroup_size(size);
    compile::reconverge_maximally(&mut kernel.words);
    check(gpu, &program, kernel, 128, size)
}

pub fn cases() -> Vec<Case> {
    let cases = |seed| {
        [
            Case::new(format!("control.random.{seed}.plain"), move |gpu| {
                independent(gpu, seed, false)
            }),
            Case::new(format!("control.random.{seed}.ssa"), move |gpu| {
                independent(gpu, seed, true)
            }),
            Case::new(format!("control.reconvergence.{seed}"), move |gpu| {
                reconverging(gpu, seed)
            })
            .newer_than_layer(),
        ]
    };
    seeds().flat_map(cases).collect()
}
