//! Damaged modules must be refused with a message. `cts-subset/fuzz` damages them at random.

use crate::testing::glsl;
use crate::{Error, Module, ShaderOptions};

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

fn lower(bytes: &[u8]) -> Result<(), Error> {
    let (module, options) = (Module::parse(bytes)?, ShaderOptions::default());
    super::lower(&module, &options, &super::interface(&module, &options)?).map(|_| ())
}

#[test]
fn a_module_cut_anywhere_is_refused() {
    let bytes = glsl(SHADER);
    assert_eq!(lower(&bytes), Ok(()));
    for length in (0..bytes.len()).step_by(4) {
        assert!(matches!(lower(&bytes[..length]), Err(Error::Invalid(_))), "cut to {length} bytes");
    }
}
