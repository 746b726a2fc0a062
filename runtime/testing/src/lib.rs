//! What the tests of the other crates share. A helper that lacks its tool fails the test, or says
//! that it is skipped.
//!
//! ```
//! let spirv = hornito_testing::glsl("void main() { uints[id] += n; }");
//! assert_eq!(spirv[..4], 0x0723_0203_u32.to_le_bytes());
//! ```

use std::io::Write;
use std::process::{Command, Stdio};

use hornito_base::options::Vectors;
use hornito_simd::Isa;

/// Compiles a shader with `glslangValidator`. It has 64 invocations, and the buffers `uints`,
/// `floats` and `vecs`.
pub fn glsl(body: &str) -> Vec<u8> {
    let source = format!(
        "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer U {{ uint uints[]; }};
        layout(binding = 1) buffer F {{ float floats[]; }};
        layout(binding = 2) buffer V {{ vec4 vecs[]; }};
        layout(push_constant) uniform P {{ uint n; }};
        #define id gl_GlobalInvocationID.x
        {body}"
    );
    let output = tempfile::NamedTempFile::new().unwrap();
    let mut compiler = Command::new("glslangValidator")
        .args([
            "--quiet",
            "--target-env",
            "vulkan1.1",
            "--stdin",
            "-S",
            "comp",
            "-o",
        ])
        .arg(output.path())
        .stdin(Stdio::piped())
        .spawn()
        .expect("the tests need glslangValidator");
    compiler
        .stdin
        .take()
        .unwrap()
        .write_all(source.as_bytes())
        .unwrap();
    assert!(
        compiler.wait().unwrap().success(),
        "glslangValidator refused the shader"
    );
    std::fs::read(output.path()).unwrap()
}

/// From the narrowest to the widest. Says which ones the test skips.
pub fn available_isas() -> impl Iterator<Item = Isa> {
    [Vectors::Portable, Vectors::Avx2, Vectors::Avx512]
        .into_iter()
        .filter_map(isa_or_skip)
}

/// Exactly these vectors, if the processor has them. The test runner cannot be told of a skip once
/// a test has started, so the reason goes straight to standard error, where it is not captured.
pub fn isa_or_skip(vectors: Vectors) -> Option<Isa> {
    static SHOWN: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());

    if Isa::up_to(vectors).vectors() == vectors {
        return Some(Isa::up_to(vectors));
    }
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    let line = format!("\nSKIPPED {vectors:?} in {test}: this processor lacks it\n");
    let mut shown = SHOWN.lock().unwrap();
    if !shown.contains(&line) {
        std::io::stderr().write_all(line.as_bytes()).unwrap();
        shown.push(line);
    }
    None
}
