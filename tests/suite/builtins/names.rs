//! Which declarations are builtins.

use std::collections::BTreeMap;

use spirula::Target;

use crate::support::{Assembly, HEADER, allowing, clang, compile_for, refusal};

const UNSUPPORTED: &[&str] = &["amd_", "arm_", "intel_sub_group_avc_", "intel_sub_group_ime_"];

/// The name and first parameter of the builtin on a line of clang's AST, and a function that calls it.
fn caller(line: &str, number: usize) -> Option<(String, String)> {
    let (head, rest) = line.split_once("FunctionDecl")?.1.split_once(" '")?;
    let (name, (result, rest)) = (head.rsplit(' ').next()?, rest.split_once('(')?);
    let list = rest.rsplit_once(")'")?.0;
    if UNSUPPORTED.iter().any(|start| name.starts_with(start)) || list.contains(['.', '(']) {
        return None;
    }
    let types: Vec<&str> = list.split(", ").filter(|&ty| ty != "void").collect();
    let mut arguments: Vec<String> = (0..types.len()).map(|index| format!("a{index}")).collect();
    let parameters: Vec<String> = types.iter().zip(&arguments).map(|(ty, name)| format!("{ty} {name}")).collect();
    if name.contains("clustered") || name == "sub_group_non_uniform_broadcast" {
        *arguments.last_mut()? = "2".into();
    }
    if name.starts_with("write_image") && types.len() == 4 {
        arguments[2] = "0".into();
    }
    // Overloads that differ only in their lanes are lowered alike, and conversions have a test of their own.
    let family =
        if name.starts_with("convert_") { name.into() } else { format!("{name} {}", types.first().unwrap_or(&"")) };
    let key =
        family.replace(['2', '3', '4', '8'], "").replace("16", "") + if name.contains("image") { list } else { name };
    let (parameters, arguments) = (parameters.join(", "), arguments.join(", "));
    Some((key, format!("{result} f{number}({parameters}) {{ return {name}({arguments}); }}\n")))
}

#[test]
fn every_builtin_of_clangs_header_is_lowered() {
    let flags = ["-cl-std=CL3.0", "-cl-no-stdinc", "-include", "opencl-c.h"];
    let tree = String::from_utf8(clang("", &[&flags[..], &["-Xclang", "-ast-dump"]].concat())).unwrap();
    let callers: BTreeMap<String, String> =
        tree.lines().zip(0..).filter_map(|(line, number)| caller(line, number)).collect();
    assert!(callers.len() > 2000, "{}", callers.len());
    let source: String =
        ["#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n".into()].into_iter().chain(callers.into_values()).collect();
    let assembly = Assembly::of(&compile_for(&allowing("all"), clang(&source, &flags)));
    assert_eq!(assembly.count("OpFunctionCall"), 0);
}

#[test]
fn a_builtin_that_cannot_be_lowered_is_refused_by_name() {
    let cases = [
        ("i32", "_Z12amd_bitalignjjj", "i32 %x, i32 %x, i32 %x", "`amd_bitalign` is not supported"),
        ("i32", "_Z3sini", "i32 %x", "`sin` has no overload"),
        ("i32", "_Z3maxi", "i32 %x", "`max` needs more arguments"),
        ("void", "_Z3absi", "i32 %x", "`abs` needs another result"),
        ("float", "_Z3absi", "i32 %x", "`abs` has the wrong types"),
        ("i64", "_Z20work_group_broadcastij", "i32 %x, i32 0", "its result's type where it takes `i32`"),
        ("void", "__spirv_MemoryBarrier", "i32 9, i32 0", "a valid scope"),
        ("i32", "__spirv_ImageQueryOrder", "i32 %x", "an image where it takes `i32`"),
        ("i32", "_Z10atomic_incPVi", "i32 %x", "`atomic_inc` needs a pointer"),
        ("void", "_Z18work_group_barrierj12memory_scope", "i32 %x, i32 9", "a valid `memory_scope`"),
        ("i32", "_Z12__spirv_IAdi", "i32 %x", "__spirv_IAdi"),
        ("i32", "__spirv_BitCont", "i32 %x", "did you mean `BitCount`?"),
        ("void", "__spirv_Branch", "i32 %x", "`__spirv_Branch` is not supported"),
        ("i32", "__spirv_GroupIAdd", "i32 2, i32 %x, i32 %x", "a constant as its GroupOperation"),
        ("i32", "__spirv_GroupIAdd", "i32 2, i32 77, i32 %x", "a valid GroupOperation"),
        ("i32", "__spirv_SpecConstant", "i32 1, i32 %x", "a constant of its result's type"),
        ("i32", "__spirv_BuiltInNothing", "", "`__spirv_BuiltInNothing` is not supported"),
        ("i32", "_Z21work_group_reduce_andi", "i32 %x", "SPV_KHR_uniform_group_instructions"),
    ];
    for (result, name, arguments, wanted) in cases {
        let parameters = vec!["i32"; arguments.matches("i32").count()].join(", ");
        let returned = if result == "void" { "" } else { "%0" };
        let text = format!(
            "{HEADER}declare {result} @{name}({parameters})
            define {result} @f(i32 %x) {{\nentry:\ncall {result} @{name}({arguments})\nret {result} {returned}\n}}"
        );
        let error = refusal(&Target::default(), text).to_string();
        assert!(error.contains(wanted), "{name}: {error}");
    }
}
