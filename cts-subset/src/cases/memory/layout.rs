//! Seeded random structures under each layout rule, with offsets worked out on the host.
//!
//! Each invocation reads every scalar of one element of an array of the structure, writes the
//! scalars one by one to a second array, and copies the whole element to a third. Padding must stay
//! as it was.

use ash::vk::DescriptorType;
use fastrand::Rng;

use crate::harness::Scalar::{self, Float, Sint, Uint};
use crate::harness::{Case, Gpu, Kernel, Outcome, compile, ensure_same};

const PADDING: u8 = 0xcd;

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Std140,
    Std430,
    Scalar,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Storage,
    Uniform,
    Push,
    Address,
}

#[derive(Clone, Copy)]
struct Layout {
    rule: Rule,
    row_major: bool,
}

enum Type {
    Vector(Scalar, usize),
    /// Columns, then rows.
    Matrix(Scalar, usize, usize),
    Array(Box<Type>, usize),
    Struct(Vec<Type>),
}

/// One scalar within a larger type.
struct Leaf {
    /// The members and indices that lead to it in GLSL.
    path: String,
    scalar: Scalar,
    offset: usize,
}

/// A type's size and alignment in bytes, and its scalars.
struct Placed {
    size: usize,
    alignment: usize,
    leaves: Vec<Leaf>,
}

impl Placed {
    /// The scalars as they lie in an outer type, in which this one has the path `prefix` and the
    /// offset `by`.
    fn moved(&self, prefix: &str, by: usize) -> impl Iterator<Item = Leaf> {
        self.leaves.iter().map(move |leaf| Leaf {
            path: format!("{prefix}{}", leaf.path),
            scalar: leaf.scalar,
            offset: leaf.offset + by,
        })
    }
}

impl Layout {
    fn aggregate_alignment(self, alignment: usize) -> usize {
        if self.rule == Rule::Std140 {
            alignment.max(16)
        } else {
            alignment
        }
    }

    fn array(self, element: &Placed, count: usize) -> Placed {
        let alignment = self.aggregate_alignment(element.alignment);
        let stride = element.size.next_multiple_of(alignment);
        let leaves = (0..count)
            .flat_map(|i| {
                element
                    .moved(&format!("[{i}]"), i * stride)
                    .collect::<Vec<_>>()
            })
            .collect();
        let last = if self.rule == Rule::Scalar {
            element.size
        } else {
            stride
        };
        Placed {
            size: stride * (count - 1) + last,
            alignment,
            leaves,
        }
    }

    fn place(self, ty: &Type) -> Placed {
        match *ty {
            Type::Vector(scalar, count) => {
                let width = scalar.width() as usize / 8;
                let alignment = if self.rule == Rule::Scalar {
                    width
                } else {
                    width * count.next_power_of_two()
                };
                let path = |i| {
                    if count == 1 {
                        String::new()
                    } else {
                        format!("[{i}]")
                    }
                };
                Placed {
                    size: width * count,
                    alignment,
                    leaves: (0..count)
                        .map(|i| Leaf {
                            path: path(i),
                            scalar,
                            offset: i * width,
                        })
                        .collect(),
                }
            }
            Type::Matrix(scalar, columns, rows) if self.row_major => {
                let mut placed = self.array(&self.place(&Type::Vector(scalar, columns)), rows);
                for (i, leaf) in placed.leaves.iter_mut().enumerate() {
                    leaf.path = format!("[{}][{}]", i % columns, i / columns);
                }
                placed
            }
            Type::Matrix(scalar, columns, rows) => {
                self.array(&self.place(&Type::Vector(scalar, rows)), columns)
            }
            Type::Array(ref element, count) => self.array(&self.place(element), count),
            Type::Struct(ref members) => {
                let mut whole = Placed {
                    size: 0,
                    alignment: self.aggregate_alignment(1),
                    leaves: Vec::new(),
                };
                for (i, member) in members.iter().map(|member| self.place(member)).enumerate() {
                    let offset = whole.size.next_multiple_of(member.alignment);
                    whole.leaves.extend(member.moved(&format!(".m{i}"), offset));
                    whole.size = offset + member.size;
                    whole.alignment = whole.alignment.max(member.alignment);
                }
                if self.rule != Rule::Scalar {
                    whole.size = whole.size.next_multiple_of(whole.alignment);
                }
                whole
            }
        }
    }
}

impl Type {
    fn random(random: &mut Rng, depth: u32) -> Self {
        let scalars = [
            Uint(8),
            Sint(8),
            Uint(16),
            Float(16),
            Uint(32),
            Float(32),
            Uint(64),
            Float(64),
        ];
        match random.u32(..if depth == 0 { 5 } else { 8 }) {
            0..4 => Self::Vector(scalars[random.usize(..scalars.len())], random.usize(1..=4)),
            4 => Self::Matrix(
                Float([16, 32, 32, 64][random.usize(..4)]),
                random.usize(2..=4),
                random.usize(2..=4),
            ),
            5 | 6 => Self::Array(
                Box::new(Self::random(random, depth - 1)),
                random.usize(1..=3),
            ),
            _ => Self::Struct(
                (0..random.usize(1..=3))
                    .map(|_| Self::random(random, depth - 1))
                    .collect(),
            ),
        }
    }

    /// The type's name and its array suffix. Structures are added to `declarations`.
    fn glsl(&self, declarations: &mut String) -> (String, String) {
        match self {
            Self::Vector(scalar, 1) => (scalar.glsl(), String::new()),
            Self::Vector(scalar, count) => (format!("{scalar}vec{count}"), String::new()),
            Self::Matrix(scalar, columns, rows) => {
                (format!("{scalar}mat{columns}x{rows}"), String::new())
            }
            Self::Array(element, count) => {
                let (name, suffix) = element.glsl(declarations);
                (name, format!("[{count}]{suffix}"))
            }
            Self::Struct(members) => {
                let members = members
                    .iter()
                    .map(|member| member.glsl(declarations))
                    .enumerate();
                let members: String = members
                    .map(|(i, (name, suffix))| format!("{name} m{i}{suffix}; "))
                    .collect();
                let name = format!("S{}", declarations.lines().count());
                *declarations += &format!("struct {name} {{ {members}}};\n");
                (name, String::new())
            }
        }
    }
}

fn shader(ty: &Type, layout: Layout, source: Source, count: usize) -> String {
    let mut declarations = String::new();
    let (name, _) = ty.glsl(&mut declarations);
    let rule = ["std140", "std430", "scalar"][layout.rule as usize];
    let rule = format!(
        "{rule}, {}",
        if layout.row_major {
            "row_major"
        } else {
            "column_major"
        }
    );
    let members = format!("{{ {name} items[{count}]; }}");
    let input = match source {
        Source::Storage => format!("layout(binding = 0, {rule}) readonly buffer In {members} src;"),
        Source::Uniform => format!("layout(binding = 0, {rule}) uniform In {members} src;"),
        Source::Push => format!("layout(push_constant, {rule}) uniform In {members} src;"),
        Source::Address => format!(
            "layout(buffer_reference, {rule}) buffer In {members}; layout(push_constant) uniform P {{ In src; }};"
        ),
    };
    let leaves = layout.place(ty).leaves;
    let access = |(n, Leaf { path, scalar, .. }): (usize, &Leaf)| {
        let bits = scalar.glsl_to_bits(&format!("src.items[gid]{path}"));
        let slot = format!("slots[gid * {} + {n}]", leaves.len());
        format!(
            "{slot} = {bits}; parts.items[gid]{path} = {};\n",
            scalar.glsl_from_bits(&slot)
        )
    };
    let accesses: String = leaves.iter().enumerate().map(access).collect();
    format!(
        "layout(local_size_x = {count}) in;\n{declarations}{input}
        layout(binding = 1) buffer Slots {{ uint64_t slots[]; }};
        layout(binding = 2, {rule}) buffer Parts {members} parts;
        layout(binding = 3, {rule}) buffer Copies {members} copies;
        void main() {{ {accesses} copies.items[gid] = src.items[gid]; }}"
    )
}

fn check(gpu: &Gpu, layout: Layout, source: Source, seed: u64) -> Outcome {
    if layout.rule == Rule::Scalar {
        gpu.require("scalar_block_layout")?;
    }
    // Push constants are few, and may be indexed only uniformly.
    let (count, members, room) = if source == Source::Push {
        (1, 3, 128)
    } else {
        (11, 7, 1024)
    };
    let mut random = Rng::with_seed(seed);
    let mut candidates = std::iter::repeat_with(|| {
        Type::Struct((0..members).map(|_| Type::random(&mut random, 2)).collect())
    });
    let ty = candidates
        .find(|ty| layout.place(ty).size <= room)
        .expect("an endless iterator");

    let placed = layout.array(&layout.place(&ty), count);
    let mut bytes = vec![PADDING; placed.size.next_multiple_of(16)];
    let mut slots = Vec::new();
    for &Leaf { scalar, offset, .. } in &placed.leaves {
        let value = if scalar.is_float() {
            scalar.number(random.f64() + 1.0)
        } else {
            scalar.wrap(random.u64(..))
        };
        bytes[offset..][..value.bytes().len()].copy_from_slice(&value.bytes());
        slots.push(value.bits);
    }
    let blank = vec![PADDING; bytes.len()];
    let buffers = [
        gpu.buffer(&bytes)?,
        gpu.buffer(&vec![0u64; slots.len()])?,
        gpu.buffer(&blank)?,
        gpu.buffer(&blank)?,
    ];
    let mut kernel = Kernel::new(compile::glsl(&shader(&ty, layout, source, count))?);
    let mut bindings = buffers
        .each_ref()
        .map(|buffer| (DescriptorType::STORAGE_BUFFER, buffer.whole()));
    match source {
        Source::Storage => {}
        Source::Uniform => bindings[0].0 = DescriptorType::UNIFORM_BUFFER,
        Source::Push => kernel.push = bytemuck::pod_collect_to_vec(&bytes),
        Source::Address => kernel.push = bytemuck::pod_collect_to_vec(&[buffers[0].address]),
    }
    kernel.dispatch(gpu, &bindings)?;
    ensure_same(&buffers[1].read::<u64>(), &slots)?;
    ensure_same(&buffers[2].read::<u8>(), &bytes)?;
    ensure_same(&buffers[3].read::<u8>(), &bytes)
}

pub fn cases() -> Vec<Case> {
    let sources = [
        ("storage", Source::Storage),
        ("uniform", Source::Uniform),
        ("push", Source::Push),
        ("address", Source::Address),
    ];
    let mut cases = Vec::new();
    for (rule_name, rule) in [
        ("std140", Rule::Std140),
        ("std430", Rule::Std430),
        ("scalar", Rule::Scalar),
    ] {
        for (source_name, source) in sources {
            for (order, row_major) in [("column_major", false), ("row_major", true)] {
                let name = format!("layout.{rule_name}.{source_name}.{order}");
                let seed = cases.len() as u64;
                cases.push(Case::new(name, move |gpu| {
                    check(gpu, Layout { rule, row_major }, source, seed)
                }));
            }
        }
    }
    cases
}
