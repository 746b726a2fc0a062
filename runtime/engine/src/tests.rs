//! Holds every way of running an op to its row in the table: each instruction set, each engine, and
//! each mixture of varying, uniform and constant operands, which also covers the folding rules.

use std::sync::Arc;

use hornito_base::options::{Engine, ShaderOptions, Vectors};
use hornito_compiler::passes;
use hornito_ir as ir;
use hornito_ir::{Access, Builder, Context, Function, Input, Kind, Op, Space, Ty, Value, build};
use hornito_memory::{AddressSpace, Descriptor, Memory};
use hornito_spirv::Module;

use crate::{Job, Launch, Program, Runner, WorkerPool};

const LANES: usize = 256;

/// Pairs of these meet in the lanes. Each is a word and a long, which between them are the edges of
/// every type.
const EDGES: [(u32, u64); 16] = [
    (0, 0),
    (1, 1),
    (7, 7),
    (8, 0x4000_0000_0000_0000),
    (31, 63),
    (0xffff, 0xffff_ffff),
    (0x3f80_0000, 0x3ff0_0000_0000_0000),
    (0xc020_0000, 0xc004_0000_0000_0000),
    (0x4f00_0000, 0x41e0_0000_0000_0000),
    (0x7f80_0000, 0x7ff0_0000_0000_0000),
    (0x7fff_ffff, 0x7fff_ffff_ffff_ffff),
    (0x8000_0000, 0x8000_0000_0000_0000),
    (0xffff_ffff, 0xffff_ffff_ffff_ffff),
    (0x3eaa_aaab, 0x3fd5_5555_5555_5555),
    (0x477f_f000, 0x40ef_fe00_0000_0001),
    (0x81c3_7b02, 0x1234_5678_9abc_def0),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Varying,
    Uniform(usize),
    Constant(usize),
}

fn edge(ty: Ty, index: usize) -> u64 {
    match ty {
        Ty::Long => EDGES[index % 16].1,
        Ty::Bool => Ty::Bool.ones() * (index as u64 & 1),
        _ => EDGES[index % 16].0.into(),
    }
}

fn operand(ty: Ty, position: usize, form: Form, lane: usize) -> u64 {
    match form {
        Form::Varying => edge(ty, [lane, lane / 16, lane / 16 + 3 * lane][position]),
        Form::Uniform(index) | Form::Constant(index) => edge(ty, index),
    }
}

/// Operand `n` of each lane is at `8 * (n * LANES + lane)` in the buffer, and the result takes the
/// place of a fourth.
fn function(op: Op, tys: &[Ty], forms: &[Form]) -> Function {
    let context = Context {
        workgroup_size: [LANES as u32, 1, 1],
        preserve_denormals: true,
        ..Context::default()
    };
    let mut b = Builder::new(context);
    let body = b.label();
    b.jump(body, Vec::new());
    b.enter(body);
    let key = b.word(ir::descriptor_key(0));
    let zero = b.word(0);
    let lane = b.emit(Kind::Input(Input::LocalInvocationIndex), Ty::Word, &[]);
    let offset = |b: &mut Builder, row: usize, lane: Value| {
        build!(b, IMul(IAdd(lane, { b.word((row * LANES) as u32) }), 8))
    };
    let access = |ty: Ty| Access::new(Space::Storage, (ty.bits() / 8) as u8);
    let mut args = Vec::new();
    for (row, (&ty, &form)) in tys.iter().zip(forms).enumerate() {
        let offset = offset(&mut b, row, if form == Form::Varying { lane } else { zero });
        args.push(match form {
            Form::Constant(index) => b.constant(ty, edge(ty, index)),
            _ => b.emit(Kind::Load(access(ty)), ty, &[key, offset, zero]),
        });
    }
    let result = b.op(op, &args);
    let offset = offset(&mut b, 3, lane);
    b.emit(
        Kind::Store(access(b.ty(result))),
        Ty::Void,
        &[key, offset, zero, result],
    );
    b.exit();
    b.function
}

fn forms(arity: usize, seed: usize) -> Vec<Vec<Form>> {
    let mut all = vec![Vec::new()];
    for position in 0..arity {
        let extend = |(number, forms): (usize, &Vec<Form>)| {
            let index = seed + 5 * position + 3 * number;
            [
                Form::Varying,
                Form::Uniform(index),
                Form::Constant(index + 1),
            ]
            .map(|form| [&forms[..], &[form]].concat())
        };
        all = all.iter().enumerate().flat_map(extend).collect();
    }
    // Most folding rules are about a constant on the right.
    all.extend(
        (0..16)
            .filter(|_| arity == 2)
            .map(|index| vec![Form::Varying, Form::Constant(index)]),
    );
    all.extend((0..25).filter(|_| arity == 3).map(|at| {
        vec![
            Form::Varying,
            Form::Constant(at / 5),
            Form::Constant(at % 5),
        ]
    }));
    all
}

fn is_nan(op: Op, ty: Ty, bits: u64) -> bool {
    match (op, ty) {
        (Op::F32ToF16 | Op::F64ToF16 | Op::F16Add | Op::F16Min | Op::F16Max, _) => {
            bits & 0x7fff > 0x7c00
        }
        (_, Ty::Long) => f64::from_bits(bits).is_nan(),
        _ => f32::from_bits(bits as u32).is_nan(),
    }
}

/// Only the results of these may be one NaN for another.
fn yields_float(op: Op) -> bool {
    let name = format!("{op:?}");
    let functions = "Sqrt InverseSqrt Ceil Trunc RoundEven RoundToF16 Ldexp Significand \
        Exp Exp2 Log Log2 Pow Sin Cos Tanh Atan2 Sinh Asinh Acosh Atanh";
    (name.starts_with('F') && !name.starts_with("FTo"))
        || functions.split(' ').any(|function| function == name)
}

/// The ops that are left to the interpreter, with whether that is at 64 bits. Every other one must
/// have run as machine code.
#[rustfmt::skip]
const INTERPRETED: &[(Op, bool)] = {
    use Op::*;
    &[
        (UDiv, true), (SDiv, true), (UMod, true), (SRem, true), (SMod, true), (Ldexp, true),
        (Sinh, false), (Asinh, false), (Acosh, false), (Atanh, false),
    ]
};

/// Whether machine code has done every `op` of this width in a program that has run. Fails if it
/// has no code.
fn ran_as_machine_code(program: &Program, op: Op, is_wide: bool) -> bool {
    let native = program.native.as_ref().expect("the shader may be compiled");
    let code = native
        .versions()
        .next()
        .expect("the shader has been compiled");
    let function = &native.shader.function;
    let mut ops = function
        .body()
        .filter(|&value| function[value].kind == Kind::Op(op))
        // Dividing words by a uniform one takes a division of longs.
        .filter(|&value| function.is_wide(&function[value].args) == is_wide);
    !ops.any(|value| code.leaves_to_interpreter(value))
}

fn check_every_op(vectors: Vectors, engine: Engine) {
    let Some(isa) = hornito_testing::isa_or_skip(vectors) else {
        return;
    };
    let mut interpreted = Vec::new();
    let module = Arc::new(Module::parse(include_bytes!("../../tests/double.spv")).unwrap());
    let options = ShaderOptions::default();
    let interface = hornito_compiler::lower::interface(&module, &options).unwrap();
    let space = Arc::new(AddressSpace::default());
    let buffer = Memory::new(&space, 32 * LANES as u64)
        .unwrap()
        .range(0, u64::MAX);
    let resources = [Descriptor::Buffer(buffer.clone())];
    let launch = Launch {
        module: &module,
        options: &options,
        bindings: &interface.bindings,
        workgroup_size: interface.workgroup_size,
        base_workgroup: [0; 3],
        workgroup_count: [1; 3],
        push_constants: &[],
        resources: &resources,
        address_space: &space,
    };
    let job = Job {
        launch,
        timeout: None,
        watcher: None,
        stretch: None,
    };
    let mut runner = Runner::new(WorkerPool::new(1));
    for (seed, (&op, is_wide)) in Op::ALL
        .iter()
        .flat_map(|op| [(op, false), (op, true)])
        .enumerate()
    {
        let signature = op.signature(is_wide);
        let tys = &signature.operands[..signature.arity()];
        // Dividing by a uniform value is rewritten, in a way that depends on the divisor.
        let divides = matches!(op, Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod);
        let divisors = (0..16)
            .filter(|_| divides)
            .map(|index| vec![Form::Varying, Form::Uniform(index)]);
        for forms in forms(tys.len(), seed)
            .into_iter()
            .chain(divisors)
            .filter(|_| is_wide == tys.contains(&Ty::Long))
        {
            let operands = |lane| {
                std::array::from_fn(|at| {
                    forms
                        .get(at)
                        .map_or(0, |&form| operand(tys[at], at, form, lane))
                })
            };
            let inputs: Vec<u8> = (0..3 * LANES)
                .flat_map(|at| operands(at % LANES)[at / LANES].to_le_bytes())
                .collect();
            buffer.fill(0);
            buffer.write(0, &inputs);

            let mut function = function(op, tys, &forms);
            passes::optimize(&mut function, false).unwrap();
            let verified = passes::specialize(function, None, divides || seed % 4 < 2).unwrap();
            let program = Program::new(verified, isa, engine).unwrap();
            runner.run(&program, &job).unwrap();
            if engine == Engine::Interpreter {
                assert!(program.native.is_none(), "the interpreter has machine code");
            } else if !ran_as_machine_code(&program, op, is_wide) {
                interpreted.push((op, is_wide));
                interpreted.dedup();
            }

            let mut results = [0; 8 * LANES];
            buffer.read(24 * LANES as u64, &mut results);
            for (lane, &bytes) in results.as_chunks().0.iter().enumerate() {
                let got = u64::from_le_bytes(bytes);
                let want = op.evaluate(is_wide, operands(lane));
                let want = if signature.result == Ty::Bool {
                    want & 1
                } else {
                    want
                };
                let are_nans = yields_float(op)
                    && [got, want]
                        .iter()
                        .all(|&bits| is_nan(op, signature.result, bits));
                assert!(
                    got == want || are_nans,
                    "{op:?} {forms:?} of {:x?} gave {got:#x}, not {want:#x}",
                    operands(lane)
                );
            }
        }
    }
    if engine == Engine::Native {
        assert_eq!(interpreted, INTERPRETED);
    }
}

#[test]
fn portable_kernels_follow_the_table() {
    check_every_op(Vectors::Portable, Engine::Interpreter);
}

#[test]
#[cfg_attr(not(target_arch = "aarch64"), ignore = "only AArch64 has NEON")]
fn neon_machine_code_follows_the_table() {
    check_every_op(Vectors::Portable, Engine::Native);
}

#[test]
fn avx2_kernels_follow_the_table() {
    check_every_op(Vectors::Avx2, Engine::Interpreter);
}

#[test]
fn avx2_machine_code_follows_the_table() {
    check_every_op(Vectors::Avx2, Engine::Native);
}

#[test]
fn avx512_kernels_follow_the_table() {
    check_every_op(Vectors::Avx512, Engine::Interpreter);
}

#[test]
fn avx512_machine_code_follows_the_table() {
    check_every_op(Vectors::Avx512, Engine::Native);
}
