//! Extension names, and the `--spirv-ext` list that allows them.

use spirula_core::{Error, ErrorKind, Result};

use crate::{Target, grammar};

/// Extensions that other producers of SPIR-V know and the grammar does not mention.
const OUTSIDE_THE_GRAMMAR: &[&str] = &[
    "SPV_EXT_image_raw10_raw12",
    "SPV_EXT_ocp_microscaling_types",
    "SPV_EXT_relaxed_printf_string_address_space",
    "SPV_INTEL_16bit_atomics",
    "SPV_INTEL_arithmetic_fence",
    "SPV_INTEL_bfloat16_arithmetic",
    "SPV_INTEL_complex_float_mul_div",
    "SPV_INTEL_fast_composite",
    "SPV_INTEL_float4",
    "SPV_INTEL_fp_conversions",
    "SPV_INTEL_global_variable_decorations",
    "SPV_INTEL_hw_thread_queries",
    "SPV_INTEL_joint_matrix",
    "SPV_INTEL_optimization_hints",
    "SPV_INTEL_predicated_io",
    "SPV_INTEL_rounded_divide_sqrt",
    "SPV_INTEL_shader_atomic_bfloat16",
    "SPV_INTEL_sigmoid",
    "SPV_INTEL_subgroup_requirements",
    "SPV_INTEL_tensor_float32_rounding",
    "SPV_INTEL_token_type",
    "SPV_KHR_non_semantic_info",
];

/// Each row is one extension, under its name and its older name.
const SPELLINGS: &[[&str; 2]] = &[
    ["SPV_ALTERA_arbitrary_precision_integers", "SPV_INTEL_arbitrary_precision_integers"],
    ["SPV_INTEL_long_composites", "SPV_INTEL_long_constant_composite"],
];

/// All extension names, sorted, which puts each of [`SPELLINGS`] before its older name.
pub(crate) fn known_extensions() -> Vec<&'static str> {
    let mut names = grammar::extension_names();
    names.extend(OUTSIDE_THE_GRAMMAR);
    names.sort_unstable();
    names.dedup();
    names
}

pub(crate) fn check_extension(name: &str, known: &[&str]) -> Result<()> {
    if known.contains(&name) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Usage, format!("there is no SPIR-V extension `{name}`"))
        .with_suggestion(name, known.iter().copied()))
}

impl Target {
    /// Applies a list such as `+SPV_KHR_fma,-SPV_INTEL_long_composites` from left to right. The item `all`, `+all` or
    /// `-all` stands for every extension. Forbidding an extension forbids all its spellings.
    ///
    /// # Errors
    /// If an item lacks its sign or names no extension. The target is then unchanged.
    pub fn allow_extensions(&mut self, list: &str) -> Result<()> {
        let known = known_extensions();
        let mut allowed = self.extensions.clone();
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let added = match (item, item.split_at_checked(1)) {
                ("all" | "+all", _) => &known[..],
                ("-all", _) => {
                    allowed.clear();
                    continue;
                }
                (_, Some(("-", name))) => {
                    check_extension(name, &known)?;
                    let spellings = SPELLINGS.iter().find(|row| row.contains(&name));
                    allowed.retain(|each| each != name && spellings.is_none_or(|row| !row.contains(&each.as_str())));
                    continue;
                }
                (_, Some(("+", name))) => {
                    check_extension(name, &known)?;
                    &[name]
                }
                _ => {
                    return Err(Error::new(
                        ErrorKind::Usage,
                        format!("`{item}` in the list of extensions has no sign"),
                    )
                    .with_help(format!("write `+{item}` to allow it, or `-{item}` to forbid it")));
                }
            };
            for &name in added {
                if !allowed.iter().any(|each| each == name) {
                    allowed.push(name.to_owned());
                }
            }
        }
        self.extensions = allowed;
        Ok(())
    }
}
