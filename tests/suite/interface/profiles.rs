use spirula::Target;

use crate::support::allowing;

#[test]
fn a_profile_changes_its_base() {
    let text =
        "base = \"pocl\"\nmax-version = \"1.2\"\nmissing-capabilities = [\"Float64\"]\n[costs]\n\"spv.IMul\" = 9";
    let target = Target::from_toml("mine.toml", text).unwrap();
    assert_eq!((target.max_version.minor(), target.wide_switch, target.costs["spv.IMul"]), (2, false, 9));
    assert_eq!(Target::from_toml("mine.toml", &format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).unwrap(), target);
    assert!(Target::profile_names().all(|name| Target::profile(name).is_ok()));
}

#[test]
fn a_mistake_in_a_profile_has_its_place() {
    for (text, expected) in [
        ("\nextensions = [\"SPV_KHR_fmaa\"]", ["mine.toml:2:15", "did you mean `SPV_KHR_fma`"]),
        ("avoid = [\"spv.IAddCary\"]", ["mine.toml:1:10", "did you mean `spv.IAddCarry`"]),
        ("missing-capabilities = [\"Int65\"]", ["mine.toml:1:25", "there is no capability"]),
        ("max-version = \"2.0\"", ["mine.toml:1:15", "not a SPIR-V version"]),
        ("wide-swich = true", ["mine.toml:1:1", "wide-switch"]),
        ("base = \"gpu\"", ["mine.toml:1:8", "pocl"]),
    ] {
        let message = Target::from_toml("mine.toml", text).unwrap_err().to_string();
        assert!(expected.iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
fn the_list_of_extensions_reads_from_left_to_right() {
    let target = allowing("all,-SPV_INTEL_arbitrary_precision_integers");
    assert!(target.allows_extension("SPV_KHR_fma") && !target.has_int(128));
    assert_eq!(allowing("+SPV_KHR_fma,-all,+SPV_KHR_bfloat16").extensions, ["SPV_KHR_bfloat16"]);
    assert!(Target::default().allow_extensions("SPV_KHR_fma").unwrap_err().to_string().contains("+SPV_KHR_fma"));
}
