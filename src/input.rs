//! Tells the kind of an input from its content, and hands it to its reader.

use std::borrow::Cow;

use spirula_core::{Context, Module};
use spirula_spv::grammar::MAGIC_NUMBER;

use crate::{Error, ErrorKind, Result, import, read};

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Llvm,
    Mlir,
    PrintedIr,
    SpirV,
}

const MAGIC_NUMBERS: [(&[u8], Kind); 5] = [
    (b"BC\xc0\xde", Kind::Llvm),
    (b"\xde\xc0\x17\x0b", Kind::Llvm),
    (b"ML\xefR", Kind::Mlir),
    (&MAGIC_NUMBER.to_le_bytes(), Kind::SpirV),
    (&MAGIC_NUMBER.to_be_bytes(), Kind::SpirV),
];

/// Reads `bytes` into a module that verifies.
pub(crate) fn read(cx: &Context, name: &str, bytes: Cow<'_, [u8]>) -> Result<Module> {
    match kind_of(&bytes)? {
        Kind::Llvm => import::import_llvm(cx, name, bytes.into_owned()),
        Kind::Mlir => import::import_mlir(cx, name, &bytes),
        Kind::SpirV => read::read(cx, name, &bytes),
        Kind::PrintedIr => spirula_core::parse(cx, name, text_of(&bytes)?),
    }
}

/// The content of a text file.
pub(crate) fn text_of(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| Error::new(ErrorKind::Syntax, format!("the file is not UTF-8: {error}")))
}

fn kind_of(bytes: &[u8]) -> Result<Kind> {
    if let Some(&(_, kind)) = MAGIC_NUMBERS.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Ok(kind);
    }
    let text = skip_comments(bytes);
    let Some((&first, after_first)) = text.split_first() else {
        return Err(Error::new(ErrorKind::Syntax, "the input is empty"));
    };
    let (word, rest) = split_word(text);
    let after_definition = split_word(after_first).1.strip_prefix(b"=").map(<[u8]>::trim_ascii_start);
    match (word, first) {
        (b"spirula.ir", _) => Ok(Kind::PrintedIr),
        (b"source_filename" | b"target" | b"define" | b"declare" | b"attributes", _) => Ok(Kind::Llvm),
        (b"module", _) if rest.starts_with(b"asm") => Ok(Kind::Llvm),
        (_, b';' | b'@' | b'%' | b'$' | b'^') => Ok(Kind::Llvm),
        // Both languages define things as `!name = ...`, but only MLIR's are types.
        (_, b'!') => Ok(if after_definition.is_some_and(is_metadata) { Kind::Llvm } else { Kind::Mlir }),
        (_, b'#') if after_definition.is_some() => Ok(Kind::Mlir),
        (b"module", _) | (_, b'"' | b'{') => Ok(Kind::Mlir),
        _ if word.contains(&b'.') => Ok(Kind::Mlir),
        _ => Err(Error::new(ErrorKind::Syntax, "the input is not LLVM IR, bitcode, MLIR, spirula's IR or SPIR-V")
            .with_help("for OpenCL C, first run `clang -target spir64 -emit-llvm -c`; save text as UTF-8")),
    }
}

fn is_metadata(text: &[u8]) -> bool {
    ["!{", "!DI", "!GenericDI", "distinct"].iter().any(|start| text.starts_with(start.as_bytes()))
}

/// The identifier at the start of `text`, and what follows the space after it.
fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let length = text.iter().take_while(|&byte| byte.is_ascii_alphanumeric() || b"_.$-".contains(byte)).count();
    (&text[..length], text[length..].trim_ascii_start())
}

fn skip_comments(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        let end = match text {
            [b'/', b'/', ..] => text.iter().position(|byte| b"\r\n".contains(byte)),
            [b'/', b'*', ..] => text.windows(2).position(|pair| pair == b"*/").map(|at| at + 2),
            _ => return text,
        };
        text = end.map_or(&[], |end| &text[end..]);
    }
}

#[cfg(test)]
mod tests {
    use super::{Kind, kind_of};

    #[test]
    fn the_first_token_tells_the_kind() {
        for (text, kind) in [
            ("; ModuleID", Some(Kind::Llvm)),
            ("/* a */ define void @f()", Some(Kind::Llvm)),
            ("module asm \"\"", Some(Kind::Llvm)),
            ("!opencl.ocl.version = !{!0}", Some(Kind::Llvm)),
            ("!pair = !llvm.struct<(i32, i32)>", Some(Kind::Mlir)),
            ("// a\r\nmodule {", Some(Kind::Mlir)),
            ("#loc = loc(unknown)", Some(Kind::Mlir)),
            ("llvm.func @f()", Some(Kind::Mlir)),
            ("\"builtin.module\"() ({", Some(Kind::Mlir)),
            ("// after pass\nspirula.ir 1", Some(Kind::PrintedIr)),
            ("#include <a.h>", None),
            ("// a\n__kernel void f() {}", None),
            (" \n", None),
        ] {
            assert_eq!(kind_of(text.as_bytes()).ok(), kind, "{text}");
        }
    }
}
