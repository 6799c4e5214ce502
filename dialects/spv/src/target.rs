//! A target: what a module may use, and what each operation costs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spirula_core::{Context, OpKind, Type, TypeKind};

use crate::grammar::{Availability, Instruction, InstructionSet};
use crate::{Version, capability};

/// The client API that will load the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Environment {
    /// OpenCL kernels.
    OpenCl,
    /// Vulkan 1.3 compute shaders.
    Vulkan,
}

/// What a module may use. Allowing something only permits it: it is declared when it is used.
///
/// The default is the portable OpenCL target: SPIR-V 1.4 at most, no extensions, and none of the core instructions
/// that real drivers fail on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Target {
    /// The client API.
    pub environment: Environment,
    /// The highest SPIR-V version.
    pub max_version: Version,
    /// The extensions that are allowed. Of two spellings of one, the earlier is declared.
    pub extensions: Vec<String>,
    /// The capabilities that the device lacks, by name: `Int64`.
    pub missing_capabilities: Vec<String>,
    /// The operations not to use, by their printed names: `spv.UMulExtended`.
    pub avoid: Vec<String>,
    /// Whether `OpSwitch` may have literals of over 64 bits, where such integers are native.
    pub wide_switch: bool,
    /// Whether integers of over 64 bits may be divided natively, where they are native.
    pub wide_division: bool,
    /// Whether vectors may hold integers of other widths than 8, 16, 32 and 64, where those are native.
    #[serde(default = "allowed")]
    pub odd_vectors: bool,
    /// Vulkan: whether the driver is known to round `GLSL.std.450 Fma` once.
    pub fused_glsl_fma: bool,
    /// Vulkan: the instructions that are accurate enough on the device, by their printed names: `glsl.Sqrt`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accurate: Vec<String>,
    /// Vulkan: the bytes of kernel arguments that fit in push constants.
    pub push_constant_limit: u32,
    /// Vulkan: whether every kernel takes a global offset, and not only those that ask for it.
    #[serde(default)]
    pub global_offset: bool,
    /// The sizes of sub-group that a kernel may ask for. None stands for not known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sub_group_sizes: Vec<u32>,
    /// Costs that replace the built-in ones, by the operations' printed names.
    pub costs: BTreeMap<String, u32>,
    /// What each unit of latency on an expression's longest path adds to its cost. At 0, only size counts.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub latency_weight: u32,
    /// The latencies of operations, by their printed names. Any other operation takes as long as it costs.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub latencies: BTreeMap<String, u32>,
    /// The rewrite rules not to use. A name that no rule has is ignored, since users' rules come from other files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disabled_rules: Vec<String>,
    /// The rewrite rules whose forms win whatever they cost, if they are legal. Unknown names are ignored here too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub preferred_rules: Vec<String>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

fn allowed() -> bool {
    true
}

impl Default for Target {
    fn default() -> Target {
        Target::new(Environment::OpenCl)
    }
}

impl Target {
    /// The portable target of `environment`.
    pub fn new(environment: Environment) -> Target {
        let (max_version, avoid): (_, &[&str]) = match environment {
            Environment::OpenCl => {
                (Version::V1_4, &["spv.IAddCarry", "spv.ISubBorrow", "spv.UMulExtended", "spv.SMulExtended"])
            }
            Environment::Vulkan => (Version::V1_6, &[]),
        };
        Target {
            environment,
            max_version,
            extensions: Vec::new(),
            missing_capabilities: Vec::new(),
            avoid: avoid.iter().map(|&name| name.into()).collect(),
            wide_switch: true,
            wide_division: true,
            odd_vectors: true,
            fused_glsl_fma: false,
            accurate: Vec::new(),
            push_constant_limit: 128,
            global_offset: false,
            sub_group_sizes: Vec::new(),
            costs: BTreeMap::new(),
            latency_weight: 0,
            latencies: BTreeMap::new(),
            disabled_rules: Vec::new(),
            preferred_rules: Vec::new(),
        }
    }

    /// Whether the environment is Vulkan.
    pub fn is_vulkan(&self) -> bool {
        self.environment == Environment::Vulkan
    }

    /// Whether the extension `name` is allowed.
    pub fn allows_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|allowed| allowed == name)
    }

    /// Whether a value of [`capability`] may be declared, with all that it implies.
    pub fn allows_capability(&self, value: u32) -> bool {
        let Some(enumerant) = capability::ENUMERATION.get(value) else { return false };
        let is_foreign = match self.environment {
            Environment::OpenCl => value == capability::Matrix,
            Environment::Vulkan => [capability::Kernel, capability::Addresses, capability::Linkage].contains(&value),
        };
        let is_missing = |name: &String| name == enumerant.name || enumerant.aliases.contains(&name.as_str());
        !is_foreign
            && !self.missing_capabilities.iter().any(is_missing)
            && self.reaches(&enumerant.availability)
            && enumerant.availability.capabilities.iter().all(|&implied| self.allows_capability(implied))
    }

    /// Whether the version or an allowed extension provides something. With neither stated, its capability does.
    pub fn reaches(&self, availability: &Availability) -> bool {
        availability.version.map_or(availability.extensions.is_empty(), |version| version <= self.max_version)
            || availability.extensions.iter().any(|name| self.allows_extension(name))
    }

    /// Whether an instruction or enumerant with `availability` may be used.
    pub fn allows(&self, availability: &Availability) -> bool {
        let capabilities = availability.capabilities;
        self.reaches(availability)
            && (capabilities.is_empty() || capabilities.iter().any(|&c| self.allows_capability(c)))
    }

    /// Whether `kind` is an instruction that may be used and is not avoided, whatever its types.
    pub fn allows_op(&self, kind: OpKind) -> bool {
        let Some((set, instruction)) = Instruction::of(kind) else { return false };
        let name = set.dialect().info(kind).map_or("", |info| info.name());
        let foreign = if self.is_vulkan() { InstructionSet::OpenCl } else { InstructionSet::Glsl };
        set != foreign && self.allows(&instruction.availability) && !self.avoid.iter().any(|avoided| avoided == name)
    }

    /// Whether `kind` may be used with a result of type `ty`. Vulkan has bit fields only of 32 bits.
    #[doc(hidden)]
    pub fn allows_op_on(&self, cx: &Context, kind: OpKind, ty: Type) -> bool {
        let is_bit_field = matches!(kind, crate::BitFieldInsert | crate::BitFieldSExtract | crate::BitFieldUExtract);
        self.allows_op(kind) && !(is_bit_field && self.is_vulkan() && cx.int_width(ty) != Some(32))
    }

    /// Whether the instruction `kind` is among the [accurate](Target::accurate) ones.
    pub fn is_accurate(&self, kind: OpKind) -> bool {
        let info = Instruction::of(kind).and_then(|(set, _)| set.dialect().info(kind));
        info.is_some_and(|info| self.accurate.iter().any(|name| name == info.name()))
    }

    /// Whether there is an integer type of `width` bits. Width 1 is the boolean.
    pub fn has_int(&self, width: u32) -> bool {
        match width {
            1 | 32 => true,
            8 => self.allows_capability(capability::Int8),
            16 => self.allows_capability(capability::Int16),
            64 => self.allows_capability(capability::Int64),
            _ => self.allows_capability(capability::ArbitraryPrecisionIntegersALTERA),
        }
    }

    /// Whether there are vectors of `lanes` lanes. `SPV_EXT_long_vector` adds none, as `OpenCL.std` does not take them.
    pub fn has_lanes(&self, lanes: u32) -> bool {
        match lanes {
            2..=4 => true,
            8 | 16 => self.allows_capability(capability::Vector16),
            _ => false,
        }
    }

    /// Whether a value of the scalar or vector type `ty` needs no splitting.
    pub fn has_type(&self, cx: &Context, ty: Type) -> bool {
        match cx.type_kind(ty) {
            TypeKind::Int(width) => self.has_int(width),
            TypeKind::Vector(element, lanes) => {
                self.has_lanes(lanes) && !cx.is_pointer(element) && self.has_type(cx, element)
            }
            _ => true,
        }
    }
}
