//! Image instructions. Projection, 64-bit components and gathers with four offsets are spelt out
//! here, so that the IR needs none of them.

use hornito_base::{Result, invalid, unsupported};
use hornito_ir::{
    CUBE_FACES, Dimension, ImageOp, ImageOperand as Role, RESIDENT, Ty, Value, Values, build,
};
use hornito_spirv::{Id, Instruction, Op, takes_derivatives, without_residency};
use rspirv::spirv::{Dim, ImageOperands};

use self::results::Texel;
use super::address::physical_pointer;
use super::number::{Sign, to_word};
use super::types::UNTYPED;
use super::{Handler, Lowering};

mod results;

pub(super) fn handler(op: Op) -> Option<Handler> {
    Some(match without_residency(op) {
        Op::ImageSparseTexelsResident => |l, i| {
            let code = l.components(i.operand(0), 1)?[0];
            let is_resident = build!(l.b, IEqual(code, { l.b.word(RESIDENT) }));
            l.define(i, Values::from_slice(&[is_resident]))
        },
        Op::SampledImage => |l, i| {
            let keys = [l.scalar(i.operand(0))?, l.scalar(i.operand(1))?];
            l.define(i, Values::from_slice(&keys))
        },
        Op::Image => |l, i| {
            let [image, _] = l.array(i.operand(0))?;
            l.define(i, Values::from_slice(&[image]))
        },
        Op::ImageFetch | Op::ImageRead => |l, i| l.read_texel(i),
        Op::ImageWrite => |l, i| l.write_texel(i),
        Op::ImageTexelPointer => |l, i| l.texel_pointer(i, UNTYPED),
        Op::UntypedImageTexelPointerEXT => |l, i| l.texel_pointer(i.skip(1), i.operand(0)),
        Op::ImageSampleExplicitLod
        | Op::ImageSampleDrefExplicitLod
        | Op::ImageSampleProjExplicitLod
        | Op::ImageSampleProjDrefExplicitLod => |l, i| l.sample(i),
        Op::ImageSampleImplicitLod
        | Op::ImageSampleDrefImplicitLod
        | Op::ImageSampleProjImplicitLod
        | Op::ImageSampleProjDrefImplicitLod => |l, i| l.sample(i),
        Op::ImageQueryLod => |l, i| l.query_lod(i),
        Op::ImageGather | Op::ImageDrefGather => |l, i| l.gather(i),
        Op::ImageQuerySize | Op::ImageQuerySizeLod => |l, i| l.query_size(i),
        Op::ImageQueryLevels | Op::ImageQuerySamples => |l, i| {
            let access = l.image_access(i.operand(0))?;
            let counts = l.call_image(&access, ImageOp::Counts);
            let count = if i.op == Op::ImageQueryLevels {
                counts[0]
            } else {
                counts[1]
            };
            l.define_integers(i, Sign::Unsigned, &[count])
        },
        _ => return None,
    })
}

/// An image instruction's operands, as they are collected.
struct ImageAccess {
    dimension: Dimension,
    is_arrayed: bool,
    is_volatile: bool,
    places: [Option<Value>; Role::PLACES],
    /// The four pairs of a gather's `ConstOffsets`.
    offsets: Values,
}

impl ImageAccess {
    fn set(&mut self, role: Role, values: &[Value]) {
        for (place, &value) in self.places[role as usize..].iter_mut().zip(values) {
            *place = Some(value);
        }
    }

    /// The number of coordinates, apart from the layer.
    fn axes(&self) -> usize {
        match self.dimension {
            Dimension::One => 1,
            Dimension::Two => 2,
            Dimension::Three | Dimension::Cube => 3,
        }
    }
}

impl Lowering<'_> {
    /// Starts an access to the image or sampled image with these `keys` and this type.
    fn access_to(&self, ty: Id, keys: &[Value]) -> Result<ImageAccess> {
        let ty = self.module.definition(ty)?;
        let image = if ty.op == Op::TypeSampledImage {
            self.module.definition(ty.operand(0))?
        } else {
            ty
        };
        if image.op != Op::TypeImage {
            return Err(invalid!("%{} should be an image type", ty.result));
        }
        let dimension = match Dim::from_u32(image.operand(1)) {
            Some(Dim::Dim1D | Dim::DimBuffer) => Dimension::One,
            Some(Dim::Dim2D | Dim::DimRect) => Dimension::Two,
            Some(Dim::Dim3D) => Dimension::Three,
            Some(Dim::DimCube) => Dimension::Cube,
            _ => return Err(unsupported!("an image of Dim {}", image.operand(1))),
        };
        let is_arrayed = image.operand(3) != 0;
        let places = [None; Role::PLACES];
        let mut access = ImageAccess {
            dimension,
            is_arrayed,
            is_volatile: false,
            places,
            offsets: Values::new(),
        };
        access.set(Role::Image, keys);
        Ok(access)
    }

    fn image_access(&mut self, image: Id) -> Result<ImageAccess> {
        let keys = self.scalars(image)?;
        self.access_to(self.type_of(image)?, &keys)
    }

    /// The first `count` components of a vector, as words.
    fn components(&mut self, id: Id, count: usize) -> Result<Values> {
        let values = self.numbers(id, Sign::Signed)?;
        let values = values
            .get(..count)
            .ok_or_else(|| invalid!("%{id} should have {count} components"))?;
        Ok(values
            .iter()
            .map(|&value| to_word(&mut self.b, value))
            .collect())
    }

    /// Reads the optional image operands, which start with their mask.
    fn image_operands(&mut self, access: &mut ImageAccess, i: Instruction<'_>) -> Result<()> {
        let mut ids = i.operands_from(1).iter().copied();
        let mut next = || ids.next().unwrap_or(0);
        for operand in ImageOperands::from_bits_retain(i.operand(0)) {
            let (roles, count): (&[Role], _) = match operand {
                ImageOperands::BIAS => (&[Role::Bias], 1),
                ImageOperands::LOD => (&[Role::Lod], 1),
                ImageOperands::GRAD => (&[Role::GradientX, Role::GradientY], access.axes()),
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => {
                    (&[Role::Offset], access.axes())
                }
                ImageOperands::SAMPLE => (&[Role::Sample], 1),
                ImageOperands::MIN_LOD => (&[Role::MinLod], 1),
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => {
                    access.offsets = Values::from_slice(&self.array::<8>(next())?);
                    continue;
                }
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => {
                    let _scope = next();
                    access.is_volatile = true;
                    continue;
                }
                ImageOperands::VOLATILE_TEXEL => {
                    access.is_volatile = true;
                    continue;
                }
                // The view's format says how a texel is extended.
                ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND => continue,
                ImageOperands::NON_PRIVATE_TEXEL | ImageOperands::NONTEMPORAL => continue,
                _ => return Err(unsupported!("the image operand {operand:?}")),
            };
            for &role in roles {
                access.set(role, &self.components(next(), count)?);
            }
        }
        Ok(())
    }

    /// Sets the column, row and slice, with any offset added. A cube's third coordinate counts all
    /// its faces.
    fn integer_coordinates(&mut self, access: &mut ImageAccess, id: Id) -> Result<()> {
        let has_layer = access.is_arrayed && access.axes() < 3;
        let given = self.components(id, access.axes() + usize::from(has_layer))?;
        for (axis, &value) in given.iter().enumerate() {
            let place = if axis == access.axes() { 2 } else { axis };
            let offset = access.places[Role::Offset as usize + axis].take();
            let moved = offset.map_or(value, |offset| build!(self.b, IAdd(value, offset)));
            access.places[Role::Coordinates as usize + place] = Some(moved);
        }
        Ok(())
    }

    fn read_texel(&mut self, i: Instruction<'_>) -> Result<()> {
        let mut access = self.image_access(i.operand(0))?;
        self.image_operands(&mut access, i.skip(2))?;
        self.integer_coordinates(&mut access, i.operand(1))?;
        // Without the Vulkan memory model, it is the variable that is declared coherent.
        let source = self.module.definition(i.operand(0))?;
        let volatile = access.is_volatile
            || (source.op == Op::Load && self.pointer(source.operand(0))?.provenance.is_volatile);
        let texel = self.texel(i, &access, ImageOp::Read { volatile })?;
        self.define_texel(i, texel)
    }

    fn write_texel(&mut self, i: Instruction<'_>) -> Result<()> {
        let mut access = self.image_access(i.operand(0))?;
        self.image_operands(&mut access, i.skip(3))?;
        self.integer_coordinates(&mut access, i.operand(1))?;
        let mut texel = self.numbers(i.operand(2), Sign::Unsigned)?;
        if self.b.ty(texel[0]) == Ty::Long {
            // No format has more than two such components.
            let words = |&wide: &Value| [build!(self.b, Low(wide)), build!(self.b, High(wide))];
            texel = texel.iter().take(2).flat_map(words).collect();
        }
        access.set(Role::Texel, &texel);
        self.call_image(&access, ImageOp::Write);
        Ok(())
    }

    /// A texel's pointer is a device address, so that atomics on it are those on any other memory.
    /// `ty` is the image's type, where its pointer has none.
    fn texel_pointer(&mut self, i: Instruction<'_>, ty: Id) -> Result<()> {
        let image = self.pointer(i.operand(0))?.or_typed(ty);
        let key = self.handle_at(&image)?;
        let mut access = self.access_to(image.target.ty, &[key])?;
        self.integer_coordinates(&mut access, i.operand(1))?;
        access.set(Role::Sample, &self.components(i.operand(2), 1)?);
        let bytes = self
            .types
            .number(self.module.definition(image.target.ty)?.operand(0))?
            .bytes();
        let words = self.call_image(&access, ImageOp::Address(bytes));
        let address = build!(self.b, Pack({ words[0] }, { words[1] }));
        let pointer = physical_pointer(&mut self.b, address);
        self.define(i, Values::from_slice(&pointer[..2]))
    }

    /// Collects the operands of an instruction that takes a sampled image.
    fn sampled_access(&mut self, i: Instruction<'_>) -> Result<ImageAccess> {
        let i = Instruction {
            op: without_residency(i.op),
            ..i
        };
        let is_projective = matches!(
            i.op,
            Op::ImageSampleProjExplicitLod
                | Op::ImageSampleProjDrefExplicitLod
                | Op::ImageSampleProjImplicitLod
                | Op::ImageSampleProjDrefImplicitLod
        );
        let compares = matches!(
            i.op,
            Op::ImageSampleDrefExplicitLod
                | Op::ImageSampleProjDrefExplicitLod
                | Op::ImageSampleDrefImplicitLod
                | Op::ImageSampleProjDrefImplicitLod
                | Op::ImageDrefGather
        );
        let mut access = self.image_access(i.operand(0))?;
        // A reference or a component may stand before the optional operands.
        let required = if compares || i.op == Op::ImageGather {
            3
        } else {
            2
        };
        self.image_operands(&mut access, i.skip(required))?;
        let axes = access.axes();
        let mut point = self.components(
            i.operand(1),
            axes + usize::from(access.is_arrayed || is_projective),
        )?;
        let mut reference = if compares {
            self.components(i.operand(2), 1)?
        } else {
            Values::new()
        };
        let (point, last) = point.split_at_mut(axes);
        if is_projective {
            for x in point.iter_mut().chain(&mut reference) {
                *x = build!(self.b, FDiv({ *x }, { last[0] }));
            }
        } else {
            access.set(Role::Layer, last);
        }
        access.set(Role::Coordinates, point);
        access.set(Role::Reference, &reference);
        if takes_derivatives(i.op) {
            self.imply_gradients(&mut access, point)?;
        }
        Ok(access)
    }

    fn imply_gradients(&mut self, access: &mut ImageAccess, point: &[Value]) -> Result<()> {
        let [along_x, along_y] = self.gradients(point)?;
        access.set(Role::GradientX, &along_x);
        access.set(Role::GradientY, &along_y);
        Ok(())
    }

    fn query_lod(&mut self, i: Instruction<'_>) -> Result<()> {
        let mut access = self.image_access(i.operand(0))?;
        let point = self.components(i.operand(1), access.axes())?;
        access.set(Role::Coordinates, &point);
        self.imply_gradients(&mut access, &point)?;
        let levels = self.call_image(&access, ImageOp::Lod(access.dimension));
        self.define_numbers(i, levels)
    }

    fn sample(&mut self, i: Instruction<'_>) -> Result<()> {
        let access = self.sampled_access(i)?;
        let texel = self.texel(i, &access, ImageOp::Sample(access.dimension))?;
        self.define_texel(i, texel)
    }

    fn gather(&mut self, i: Instruction<'_>) -> Result<()> {
        let mut access = self.sampled_access(i)?;
        let component = if without_residency(i.op) == Op::ImageGather {
            self.constant(i.operand(2))?
        } else {
            0
        };
        let op = ImageOp::Gather(access.dimension, component as u8);
        let offsets = std::mem::take(&mut access.offsets);
        if offsets.is_empty() {
            let texels = self.texel(i, &access, op)?;
            return self.define_texel(i, texels);
        }
        let mut texels = Texel::default();
        for offset in offsets.chunks(2) {
            // The last texel of a gather is the one that the offset leads to.
            access.set(Role::Offset, offset);
            let square = self.texel(i, &access, op)?;
            texels.components.push(square.components[3]);
            texels.codes.extend(square.codes);
        }
        self.define_texel(i, texels)
    }

    fn query_size(&mut self, i: Instruction<'_>) -> Result<()> {
        let mut access = self.image_access(i.operand(0))?;
        if i.op == Op::ImageQuerySizeLod {
            access.set(Role::Lod, &self.components(i.operand(1), 1)?);
        }
        let mut size = self.call_image(&access, ImageOp::Extent);
        let is_cube = access.dimension == Dimension::Cube;
        let layers = if is_cube {
            build!(self.b, UDiv({ size[2] }, { self.b.word(CUBE_FACES) }))
        } else {
            size[2]
        };
        size.truncate(if is_cube { 2 } else { access.axes() });
        size.extend(access.is_arrayed.then_some(layers));
        self.define_integers(i, Sign::Unsigned, &size)
    }
}
