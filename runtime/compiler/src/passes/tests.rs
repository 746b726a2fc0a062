//! That the passes do optimise. That they keep a shader's meaning is tested by running shaders with
//! and without them.

use std::sync::Arc;

use hornito_base::options::ShaderOptions;
use hornito_ir::{Cfg, Function, Kind, Op, Space, Uniformity};
use hornito_spirv::Module;
use hornito_testing::glsl;

use crate::{lower, passes};

/// The IR that the interpreter would get for a shader, with one workgroup in a batch.
fn specialized(body: &str) -> (Function, Uniformity) {
    let module = Arc::new(Module::parse(&glsl(body)).unwrap());
    let options = ShaderOptions::default();
    let mut function = lower::lower(
        &module,
        &options,
        &lower::interface(&module, &options).unwrap(),
    )
    .unwrap();
    passes::optimize(&mut function, true).unwrap();
    let specialized = passes::specialize(function, None, true)
        .unwrap()
        .into_inner();
    (specialized.function, specialized.uniformity)
}

/// The space and size of each load, and of each store.
fn accesses(function: &Function) -> [Vec<(Space, u8)>; 2] {
    let mut accesses = [Vec::new(), Vec::new()];
    for value in function.body() {
        match function[value].kind {
            Kind::Load(access) if access.space != Space::PushConstant => {
                accesses[0].push((access.space, access.size))
            }
            Kind::Store(access) => accesses[1].push((access.space, access.size)),
            _ => {}
        }
    }
    accesses
}

fn count(function: &Function, op: Op) -> usize {
    function
        .body()
        .filter(|&value| function[value].kind == Kind::Op(op))
        .count()
}

#[test]
fn a_private_array_indexed_by_a_short_loop_becomes_values() {
    let (function, _) = specialized(
        "void main() {
            float sums[8];
            for (int i = 0; i < 8; i++) sums[i] = 0;
            for (uint k = 0; k < n; k++) for (int i = 0; i < 8; i++) sums[i] += floats[k] * float(id + i);
            for (int i = 0; i < 8; i++) floats[64 * i + id] = sums[i];
        }",
    );
    assert_eq!(
        accesses(&function),
        [vec![(Space::Storage, 4)], vec![(Space::Storage, 4); 8]]
    );
    assert_eq!(Cfg::new(&function).loops().count(), 1);
    assert_eq!(count(&function, Op::FMulAdd), 8);
}

#[test]
fn a_constant_array_is_one_table() {
    let (function, _) = specialized(
        "const uint t[6] = {2, 3, 5, 7, 11, 13}; void main() { uints[id] = t[id % 6]; }",
    );
    assert_eq!(
        accesses(&function),
        [[(Space::Table, 4)], [(Space::Storage, 4)]]
    );
}

#[test]
fn an_indexed_vector_needs_no_memory() {
    let (function, _) =
        specialized("void main() { vec4 v = vecs[id]; v[id & 3] = 1; vecs[id] = v; }");
    assert_eq!(
        accesses(&function),
        [[(Space::Storage, 16)], [(Space::Storage, 16)]]
    );
}

#[test]
fn neighbouring_bytes_are_one_load() {
    let (function, _) = specialized(
        "layout(binding = 3) buffer B { uint8_t bytes[]; };
        void main() { uint sum = 0; for (uint i = 0; i < 8; i++) sum += bytes[9 * id + i]; uints[id] = sum; }",
    );
    assert_eq!(accesses(&function)[0], [(Space::Storage, 8)]);
}

#[test]
fn loads_do_not_merge_across_a_store() {
    let (function, _) = specialized(
        "void main() { uint a = uints[id]; floats[id] = 0; uints[n] = a + uints[id + 1]; }",
    );
    assert_eq!(accesses(&function)[0], [(Space::Storage, 4); 2]);
}

#[test]
fn a_loop_does_no_vector_arithmetic_for_an_offset_that_moves_uniformly() {
    let (function, uniformity) = specialized(
        "void main() { float s = 0; for (uint k = 0; k < n; k++) s += floats[k * n + id]; floats[id] = s; }",
    );
    let it = Cfg::new(&function).loops().next().unwrap();
    let body = function.blocks[it.header..=it.latch]
        .iter()
        .flat_map(|block| &block.body);
    let varying: Vec<_> = body
        .filter(|&&value| uniformity.is_varying(value))
        .map(|&value| function[value].kind)
        .collect();
    assert!(
        matches!(varying[..], [Kind::Load(_), Kind::Op(Op::FAdd)]),
        "{function}"
    );
}

#[test]
fn a_counter_is_uniform_in_a_divergent_loop_and_varying_after_it() {
    let (function, uniformity) =
        specialized("void main() { uint i = 0; while (uints[i] != id) i++; uints[id] = i; }");
    let it = Cfg::new(&function).loops().next().unwrap();
    let [&[inside], &[after]] =
        [it.header, it.latch + 1].map(|block| &function.blocks[block].params[..])
    else {
        panic!("{function}");
    };
    assert!(!uniformity.is_varying(inside) && uniformity.is_varying(after));
}

#[test]
fn a_short_conditional_is_a_select_and_a_constant_division_a_multiplication() {
    let (function, _) =
        specialized("void main() { uint x = uints[id]; if (x > n) x /= 10; uints[id] = x; }");
    assert_eq!(function.blocks.len(), 2);
    assert_eq!(
        [Op::Select, Op::UMulHigh, Op::UDiv].map(|op| count(&function, op)),
        [1, 1, 0]
    );
}
