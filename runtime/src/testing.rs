//! What the unit tests share.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use crate::ir::Function;
use crate::{Module, ShaderOptions, lower, passes};

/// Compiles a shader with `glslangValidator`. It has 64 invocations, and the buffers `uints`, `floats` and `vecs`.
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
        .args(["--quiet", "--target-env", "vulkan1.1", "--stdin", "-S", "comp", "-o"])
        .arg(output.path())
        .stdin(Stdio::piped())
        .spawn()
        .expect("the tests need glslangValidator");
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success(), "glslangValidator refused the shader");
    std::fs::read(output.path()).unwrap()
}

/// The IR that the interpreter would get for a shader, with one workgroup in a batch.
pub fn specialized(body: &str) -> (Function, passes::Uniformity) {
    let (module, options) = (Arc::new(Module::parse(&glsl(body)).unwrap()), ShaderOptions::default());
    let mut function = lower::lower(&module, &options, &lower::interface(&module, &options).unwrap()).unwrap();
    passes::optimize(&mut function, true).unwrap();
    let uniformity = passes::specialize(&mut function, None, true).unwrap();
    (function, uniformity)
}
