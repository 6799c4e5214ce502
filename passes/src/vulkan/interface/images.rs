//! Images and samplers, as descriptors that are loaded where they are used.
//!
//! OpenCL's image types do not say what their texels are. Vulkan's must, so each use chooses a variable of its own
//! texel type, and the variables of one argument share its binding.

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Body, ConstantKind, Context, Error, Op, OpKind, Result, Type, TypeKind, Value};
use spirula_spv::{
    self as spv, access_qualifier, decoration, dim, image_format, image_operands, ocl, sampler_addressing_mode,
    storage_class,
};

use super::{Interface, bound_at, declare, described};
use crate::expression::{Code, Term, with_code};
use crate::manager::driver::{Rewrite, rewrite_ops};

const IMAGE: &str = "spirv.Image";
const SAMPLER: &str = "spirv.Sampler";

/// The values of `OpTypeImage`'s operand `Sampled`.
const FOR_SAMPLING: u32 = 1;
const FOR_STORAGE: u32 = 2;

/// An image or sampler argument.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    argument: usize,
    binding: u32,
    /// `None` for a sampler.
    image: Option<Image>,
}

#[derive(Clone, Copy)]
struct Image {
    /// Void until a use tells.
    texel: Type,
    dim: u32,
    is_arrayed: bool,
    is_multisampled: bool,
    is_storage: bool,
    format: u32,
    access: u32,
}

impl Handle {
    pub(super) fn new(cx: &Context, ty: Type, argument: usize, binding: u32) -> Result<Handle> {
        let image = match cx.type_kind(ty) {
            TypeKind::Dialect(SAMPLER, _) => None,
            TypeKind::Dialect(IMAGE, [texel, numbers @ ..]) if numbers.len() >= 6 => {
                let number =
                    |index: usize| numbers.get(index).and_then(|&each| cx.as_int(each)).map(|each| each as u32);
                let [dim, _, arrayed, multisampled, usage, format] =
                    [0, 1, 2, 3, 4, 5].map(|index| number(index).unwrap_or(0));
                let access = number(6).unwrap_or(access_qualifier::ReadWrite);
                let is_plain = access == access_qualifier::ReadOnly && format == image_format::Unknown;
                Some(Image {
                    texel: cx.as_type(*texel).unwrap_or(Type::VOID),
                    dim,
                    is_arrayed: arrayed != 0,
                    is_multisampled: multisampled != 0,
                    is_storage: usage == FOR_STORAGE || (usage != FOR_SAMPLING && !is_plain),
                    format,
                    access,
                })
            }
            _ => return Err(Error::unsupported(format!("Vulkan has no argument of type `{}`", cx.display_type(ty)))),
        };
        Ok(Handle { argument, binding, image })
    }

    /// Its entry among the arguments. Only an image that is not a plain one of two dimensions states its shape.
    pub(super) fn description(self, cx: &Context) -> Attribute {
        let mut numbers = vec![("set", 0), ("binding", self.binding.into())];
        if let Some(image) = self.image.filter(|image| image.dimensions() != 2 || image.is_arrayed) {
            numbers.extend([("dimensions", image.dimensions().into()), ("arrayed", image.is_arrayed.into())]);
        }
        described(cx, self.descriptor_type(), &numbers)
    }

    /// Its `VkDescriptorType`, in lower case.
    fn descriptor_type(self) -> &'static str {
        match self.image.map(|image| (image.dim, image.is_storage)) {
            None => "sampler",
            Some((dim::Buffer, false)) => "uniform_texel_buffer",
            Some((dim::Buffer, true)) => "storage_texel_buffer",
            Some((_, false)) => "sampled_image",
            Some((_, true)) => "storage_image",
        }
    }
}

impl Image {
    fn dimensions(self) -> u32 {
        match self.dim {
            dim::_1D | dim::Buffer => 1,
            dim::_3D => 3,
            _ => 2,
        }
    }

    fn has_levels(self) -> bool {
        !self.is_storage && !self.is_multisampled && self.dim != dim::Buffer
    }

    /// The type that holds a texel's component of type `wanted`: one of at least 32 bits, signed if the format is.
    fn component(self, cx: &Context, wanted: Type) -> Type {
        let name = image_format::ENUMERATION.get(self.format).map_or("", |enumerant| enumerant.name);
        let is_wide = matches!(self.format, image_format::R64ui | image_format::R64i);
        let least = if is_wide { Some(64) } else { name.ends_with('i').then_some(32) };
        match least.or(cx.int_width(wanted).map(|width| width.max(32))) {
            Some(width) if name.ends_with('i') && !name.ends_with("ui") => {
                cx.intern_type(TypeKind::Dialect("spirv.Int", &[width, 1].map(|word| cx.int_attribute(word))))
            }
            Some(width) => cx.int_type(width),
            None => Type::F32,
        }
    }

    fn ty(self, cx: &Context, name: &str, component: Type) -> Type {
        let usage = if self.is_storage { FOR_STORAGE } else { FOR_SAMPLING };
        let numbers = [self.dim, 0, self.is_arrayed.into(), self.is_multisampled.into(), usage, self.format];
        let parameters =
            [&[cx.type_attribute(component)][..], &numbers.map(|number| cx.int_attribute(number))].concat();
        cx.intern_type(TypeKind::Dialect(name, &parameters))
    }
}

struct Images<'a, 'i> {
    interface: &'a mut Interface<'i>,
    handles: FxHashMap<Value, Handle>,
    /// The image and sampler of each `SampledImage`.
    pairs: FxHashMap<Value, (Value, Value)>,
    /// By the argument or constant sampler, and the variable's type.
    variables: FxHashMap<(Value, Type), Value>,
}

pub(super) fn lower(interface: &mut Interface<'_>, body: &mut Body, handles: FxHashMap<Value, Handle>) -> Result<()> {
    if handles.is_empty() {
        return Ok(());
    }
    let cx = interface.cx;
    let mut images = Images { interface, handles, pairs: FxHashMap::default(), variables: FxHashMap::default() };
    body.root_ops().for_each(|op| images.learn(body, op));
    let mut handles = vec![false; body.value_count()];
    let handle_values = images.handles.keys().chain(images.pairs.keys());
    handle_values.filter_map(|value| value.local_index()).for_each(|index| handles[index] = true);
    let is_handle = |index: usize| handles.get(index) == Some(&true);
    rewrite_ops(cx, body, |builder, op| {
        if !builder
            .body
            .uses(op)
            .any(|value| value.local_index().map_or_else(|| is_constant_sampler(cx, value), is_handle))
        {
            return Ok(Rewrite::Keep);
        }
        let (kind, ty, operands) =
            (builder.body.kind(op), builder.body.result_type(op), builder.body.operands(op).to_vec());
        with_code(builder, |code| images.lower_use(code, kind, ty, &operands))
    })
}

fn is_constant_sampler(cx: &Context, value: Value) -> bool {
    matches!(cx.constant_kind(value), Some(ConstantKind::Expression { kind: spv::ConstantSampler, .. }))
}

fn not_known() -> Error {
    Error::unsupported("an image or sampler is chosen at run time or kept in memory, which Vulkan cannot do")
        .with_help("use the argument itself in each branch")
}

impl Images<'_, '_> {
    /// Notes pairs, and the texel type that queries of an image will use.
    fn learn(&mut self, body: &Body, op: Op) {
        let cx = self.interface.cx;
        let (image, texel) = match (body.kind(op), body.operands(op)) {
            (spv::SampledImage, &[image, sampler]) => {
                self.pairs.insert(body.first_result(op), (image, sampler));
                return;
            }
            (spv::ImageRead | spv::ImageFetch | spv::ImageSampleExplicitLod, &[image, ..]) => {
                (image, body.result_type(op))
            }
            (spv::ImageWrite, &[image, _, texel, ..]) => (image, body.type_of(cx, texel)),
            _ => return,
        };
        let handle = self.handles.get_mut(self.pairs.get(&image).map_or(&image, |pair| &pair.0));
        if let Some(image) = handle.and_then(|handle| handle.image.as_mut()).filter(|image| image.texel == Type::VOID) {
            image.texel = cx.scalar_type(texel);
        }
    }

    fn lower_use(&mut self, code: Code<'_>, kind: OpKind, ty: Type, operands: &[Value]) -> Result<Rewrite> {
        let (cx, (&first, rest)) = (code.cx, operands.split_first().ok_or_else(not_known)?);
        let (source, sampler) =
            self.pairs.get(&first).map_or((first, None), |&(image, sampler)| (image, Some(sampler)));
        let Some(&Handle { argument, image: Some(image), .. }) = self.handles.get(&source) else {
            return Err(not_known());
        };
        let mut load = |texel| {
            let variable = self.image_variable(source, image, texel)?;
            Ok::<_, Error>(code.op(spv::Load, image.ty(cx, IMAGE, image.component(cx, texel)), &[variable]).value)
        };
        let components = || cx.vector_type(image.component(cx, cx.scalar_type(ty)), 4);
        let result = match (kind, rest, sampler) {
            (spv::SampledImage, ..) => return Ok(Rewrite::Erase),
            (spv::Image, ..) => code.term(source),
            (spv::ImageSampleExplicitLod, &[coordinate, ref more @ ..], Some(sampler)) if image.has_levels() => {
                let loaded = load(cx.scalar_type(ty))?;
                let (sampler, coordinate) =
                    self.prepare_sampling(code, loaded, image, sampler, code.term(coordinate))?;
                let pair_type = image.ty(cx, "spirv.SampledImage", cx.scalar_type(components()));
                let pair = code.op(spv::SampledImage, pair_type, &[loaded, sampler.value]);
                narrow(code.op(kind, components(), &[&[pair.value, coordinate.value], more].concat()), ty)
            }
            (spv::ImageRead | spv::ImageFetch, [_, ..], None) => {
                let mut operands = [&[load(cx.scalar_type(ty))?], rest].concat();
                let mask = rest.get(1).and_then(|&mask| cx.bits(mask)).unwrap_or(0) as u32;
                if image.has_levels() && mask & image_operands::Lod == 0 {
                    operands.splice(2..operands.len().min(3), [cx.literal(mask | image_operands::Lod), cx.literal(0)]);
                }
                narrow(
                    code.op(if image.is_storage { spv::ImageRead } else { spv::ImageFetch }, components(), &operands),
                    ty,
                )
            }
            (spv::ImageWrite, &[coordinate, texel, ref more @ ..], None) if image.is_storage => {
                let (texel, scalar) = (code.term(texel), cx.scalar_type(code.term(texel).ty));
                let is_signed =
                    more.first().and_then(|&mask| cx.bits(mask)).unwrap_or(0) as u32 & image_operands::SignExtend != 0;
                let texel = widen(texel, image.component(cx, scalar), is_signed);
                let operands = [&[load(scalar)?, coordinate, texel.value], more].concat();
                code.build(|builder| builder.effect(kind, &operands));
                return Ok(Rewrite::Erase);
            }
            (spv::ImageTexelPointer, [_, _], None) if image.is_storage => {
                if image.format == image_format::Unknown {
                    return Err(Error::unsupported("atomic operations need an image whose type states its format"));
                }
                code.op(kind, ty, &[&[self.image_variable(source, image, image.texel)?], rest].concat())
            }
            (spv::ImageQuerySize | spv::ImageQuerySizeLod, _, None) => match (image.has_levels(), rest.first()) {
                (true, level) => {
                    code.op(spv::ImageQuerySizeLod, ty, &[load(image.texel)?, *level.unwrap_or(&cx.literal(0))])
                }
                (false, Some(&level)) if !cx.is_zero(level) => {
                    return Err(Error::unsupported("a writable image has only one level in Vulkan"));
                }
                (false, _) => code.op(spv::ImageQuerySize, ty, &[load(image.texel)?]),
            },
            (spv::ImageQueryLevels, ..) if !image.has_levels() => code.int(ty, 1),
            (spv::ImageQueryLevels | spv::ImageQuerySamples, ..) => code.op(kind, ty, &[load(image.texel)?]),
            (spv::ImageQueryFormat | spv::ImageQueryOrder, ..) => {
                let meaning = if kind == spv::ImageQueryOrder { "channel_order" } else { "channel_data_type" };
                code.term(self.interface.ask_host(meaning, Some(argument))).convert(spv::UConvert, ty)
            }
            _ if cx.info(kind).name().starts_with("spv.Image") => {
                return Err(Error::unsupported("Vulkan cannot do this with an image of this type and access"));
            }
            _ => return Err(not_known()),
        };
        Ok(Rewrite::Replace(result.value))
    }

    fn variable(&mut self, handle: Value, ty: Type, attributes: impl FnOnce(&mut Self) -> Attribute) -> Result<Value> {
        if let Some(&variable) = self.variables.get(&(handle, ty)) {
            return Ok(variable);
        }
        let attributes = attributes(self);
        let name = self.interface.member_name(&format!("descriptor{}", self.variables.len()));
        let variable = declare(self.interface.module, name, storage_class::UniformConstant, ty, attributes)?;
        self.variables.insert((handle, ty), variable);
        Ok(variable)
    }

    fn image_variable(&mut self, source: Value, image: Image, texel: Type) -> Result<Value> {
        let cx = self.interface.cx;
        self.variable(source, image.ty(cx, IMAGE, image.component(cx, texel)), |images| {
            let bound = bound_at(cx, images.handles[&source].binding);
            match image.access {
                _ if !image.is_storage => bound,
                access_qualifier::ReadOnly => spv::decorate(cx, bound, &[decoration::NonWritable]),
                access_qualifier::WriteOnly => spv::decorate(cx, bound, &[decoration::NonReadable]),
                _ => spv::decorate(cx, bound, &[decoration::Coherent]),
            }
        })
    }

    /// Loads `sampler`, and gives the float coordinate to use with it.
    fn prepare_sampling<'c>(
        &mut self,
        code: Code<'c>,
        loaded: Value,
        image: Image,
        mut sampler: Value,
        mut coordinate: Term<'c>,
    ) -> Result<(Term<'c>, Term<'c>)> {
        let (cx, ty) = (code.cx, code.term(sampler).ty);
        if !coordinate.is_float() {
            // This lies inside the texel, and still rounds to the layer.
            coordinate = coordinate.convert(spv::ConvertSToF, Type::F32) + 0.25;
        }
        // Vulkan has unnormalised coordinates only for plain images of one or two dimensions.
        if let &[addressing, is_normalized, filter] = cx.constant_operands(sampler)
            && cx.is_zero(is_normalized)
            && (image.is_arrayed || image.dimensions() == 3)
        {
            sampler = cx.expression(spv::ConstantSampler, ty, &[addressing, cx.literal(1), filter]);
            let size_type = cx.vector_type(Type::I32, image.dimensions() + u32::from(image.is_arrayed));
            let size = code
                .op(spv::ImageQuerySizeLod, size_type, &[loaded, cx.literal(0)])
                .convert(spv::ConvertSToF, Type::F32);
            coordinate =
                code.vector((0..).zip(coordinate.lanes()).map(|(axis, lane)| match axis < image.dimensions() {
                    true if cx.is_zero(filter) => (lane.apply(ocl::floor) + 0.5) / size.member(axis),
                    true => lane / size.member(axis),
                    false => lane,
                }));
        }
        let binding = self.handles.get(&sampler).map(|handle| handle.binding);
        if binding.is_none() && !is_constant_sampler(cx, sampler) {
            return Err(not_known());
        }
        let variable =
            self.variable(sampler, ty, |images| bound_at(cx, binding.unwrap_or_else(|| images.list_sampler(sampler))))?;
        Ok((code.op(spv::Load, ty, &[variable]), coordinate))
    }

    /// Asks the host to bind a sampler like the constant `sampler`, and gives the binding.
    fn list_sampler(&mut self, sampler: Value) -> u32 {
        let (cx, binding) = (self.interface.cx, self.interface.new_binding());
        let word =
            |index: usize| cx.constant_operands(sampler).get(index).and_then(|&word| cx.bits(word)).unwrap_or(0) as u32;
        let addressing = match word(0) {
            sampler_addressing_mode::Clamp => "clamp_to_border",
            sampler_addressing_mode::Repeat => "repeat",
            sampler_addressing_mode::RepeatMirrored => "mirrored_repeat",
            _ => "clamp_to_edge",
        };
        let entries = [
            ("set", cx.int_attribute(0)),
            ("binding", cx.int_attribute(binding)),
            ("address_mode", cx.str_attribute(addressing)),
            ("coordinates", cx.str_attribute(if word(1) == 0 { "unnormalized" } else { "normalized" })),
            ("filter", cx.str_attribute(if word(2) == 0 { "nearest" } else { "linear" })),
        ];
        self.interface.list("samplers", cx.dictionary(&entries));
        binding
    }
}

/// The signless type with the bits of a component's type.
pub(in crate::vulkan) fn signless(cx: &Context, component: Type) -> Type {
    match cx.type_kind(component) {
        TypeKind::Dialect(_, &[width, _]) => cx.int_type(cx.as_int(width).unwrap_or(32) as u32),
        _ => component,
    }
}

/// Four components as the type that the kernel asked for.
fn narrow(components: Term<'_>, ty: Type) -> Term<'_> {
    let (code, cx) = (components.code, components.code.cx);
    let components = components.convert(spv::Bitcast, signless(cx, cx.scalar_type(components.ty)));
    let components =
        components.convert(if components.is_float() { spv::FConvert } else { spv::UConvert }, cx.scalar_type(ty));
    if components.ty == ty {
        components
    } else {
        code.vector(components.lanes().take(cx.lanes(ty).unwrap_or(1) as usize))
    }
}

/// A texel as four of `component`.
fn widen(texel: Term<'_>, component: Type, is_signed: bool) -> Term<'_> {
    let code = texel.code;
    let full =
        if texel.lane_count() == 4 { texel } else { code.vector(texel.lanes().chain([texel.member(0); 3]).take(4)) };
    let extension = if is_signed { spv::SConvert } else { spv::UConvert };
    let conversion = if texel.is_float() { spv::FConvert } else { extension };
    full.convert(conversion, signless(code.cx, component)).convert(spv::Bitcast, component)
}
