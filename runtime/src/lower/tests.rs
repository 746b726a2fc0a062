//! Damaged modules must be refused with a message, or run within their bounds.

use std::sync::Arc;
use std::time::Duration;

use crate::testing::glsl;
use crate::{AddressSpace, Descriptor, Dispatch, Error, Executor, Memory, Module, Shader, ShaderOptions, WorkerPool};

const SHADER: &str = "
    struct Pair { mat2 m; f16vec2 h; };
    shared Pair pairs[64];
    float walk(inout uint i, vec3 v) {
        float history[6];
        for (int k = 0; k < 6; k++) { if (v[k % 3] > i) break; history[k] = length(v) + i++; }
        return history[i % 6];
    }
    void main() {
        uint i = uints[id];
        pairs[id] = Pair(mat2(vecs[id]), f16vec2(walk(i, vecs[i].xyz)));
        barrier();
        switch (i) { case 1: i++; case 2: atomicAdd(uints[0], subgroupAdd(i)); break; default: return; }
        floats[id] = (inverse(pairs[63 - id].m) * vec2(pairs[i].h)).y + float(uint64_t(i) << 40);
    }";

fn run(executor: &mut Executor, bytes: &[u8]) -> Result<(), Error> {
    let shader = Shader::new(Arc::new(Module::parse(bytes)?), ShaderOptions::default())?;
    let space = Arc::new(AddressSpace::default());
    let memory = Memory::new(&space, 3072)?;
    let resources = [(); 3].map(|()| Descriptor::Buffer(memory.range(1024, 1024)));
    let dispatch = Dispatch::new(&shader, [2, 1, 1], &resources, &space);
    let result = executor.dispatch(&Dispatch { timeout: Some(Duration::from_millis(20)), ..dispatch });
    let mut bytes = [0; 3072];
    memory.range(0, 3072).read(0, &mut bytes);
    assert!(bytes[..1024].iter().chain(&bytes[2048..]).all(|&byte| byte == 0), "the shader left its buffer");
    result
}

#[test]
fn a_module_cut_anywhere_is_refused() {
    let (bytes, mut executor) = (glsl(SHADER), Executor::new(WorkerPool::new(1)));
    assert_eq!(run(&mut executor, &bytes), Ok(()));
    for length in (0..bytes.len()).step_by(4) {
        assert!(matches!(run(&mut executor, &bytes[..length]), Err(Error::Invalid(_))), "cut to {length} bytes");
    }
}

#[test]
fn no_change_of_one_word_causes_an_internal_error() {
    let (bytes, mut executor) = (glsl(SHADER), Executor::new(WorkerPool::new(1)));
    let words = bytes.as_chunks::<4>().0;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let (mut changed, at) = (words.to_vec(), random.usize(5..words.len()));
        let old = u32::from_le_bytes(words[at]);
        let new = [old ^ 1 << random.u32(0..32), random.u32(0..250), old.wrapping_add(1), u32::MAX][random.usize(0..4)];
        changed[at] = new.to_le_bytes();
        let result = run(&mut executor, changed.as_flattened());
        assert!(!matches!(result, Err(Error::Internal(_))), "word {at} set to {new:#x}: {result:?}");
    }
}
