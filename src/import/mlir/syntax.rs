//! Reads the printed form of what MLIR's C API has no getters for.

/// The items of the bracketed list at the start of `text`, and the list itself with its brackets.
pub(super) fn list(text: &str) -> Option<(Vec<&str>, &str)> {
    let (mut items, mut start, mut depth) = (Vec::new(), 1, 0usize);
    let (mut is_quoted, mut previous) = (false, 0);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            // MLIR prints a quote inside a string as `\22`.
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'>' if previous == b'-' => {}
            b'<' | b'(' | b'[' | b'{' => depth += 1,
            b'>' | b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 || (depth == 1 && byte == b',' && !is_quoted) {
            items.extend(Some(text.get(start..at)?.trim()).filter(|item| !item.is_empty()));
            start = at + 1;
        }
        if depth == 0 {
            return Some((items, &text[..start]));
        }
        previous = byte;
    }
    None
}

/// The name and parameters of `!name<a, b>` or `#name<a, b>`.
pub(super) fn name_and_parameters(text: &str) -> (&str, Vec<&str>) {
    let text = text.trim_start_matches(['!', '#']);
    match text.find('<') {
        Some(open) => (&text[..open], list(&text[open..]).map_or_else(Vec::new, |(items, _)| items)),
        None => (text, Vec::new()),
    }
}

/// The value of `key` in `#name<key = value, …>`.
pub(super) fn field<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    name_and_parameters(text).1.into_iter().find_map(|item| item.strip_prefix(key)?.strip_prefix(" = "))
}

/// The dictionary of properties in the generic form of an operation.
pub(super) fn properties(operation: &str) -> Option<&str> {
    let operands = &operation[operation.find("\"(")? + 1..];
    let mut rest = &operands[list(operands)?.1.len()..];
    if rest.starts_with('[') {
        rest = &rest[list(rest)?.1.len()..];
    }
    Some(list(rest.strip_prefix(" <")?)?.1)
}

/// LLVM's spelling of a `#dlti.dl_spec`.
pub(super) fn data_layout(specification: &str) -> String {
    let entry = |entry: &str| {
        let (key, value) = entry.split_once(" = ")?;
        if key == "\"dlti.endianness\"" {
            return Some(if value == "\"big\"" { "E" } else { "e" }.to_owned());
        }
        let numbers = value.strip_prefix("dense<")?.trim_start_matches('[');
        let first: u32 = numbers.split([',', '>', ']']).next()?.parse().ok()?;
        match key {
            "!llvm.ptr" => Some(format!("p:{first}")),
            _ => (key.strip_prefix(['i', 'f'])?.parse::<u32>().is_ok()).then(|| format!("{key}:{first}")),
        }
    };
    name_and_parameters(specification).1.into_iter().filter_map(entry).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_split_only_the_outermost_list() {
        let (name, parameters) = name_and_parameters(r#"!toy.map<"a,>", (i32, f32) -> i1, [1, 2]>"#);
        assert_eq!((name, parameters), ("toy.map", vec![r#""a,>""#, "(i32, f32) -> i1", "[1, 2]"]));
        assert_eq!(list("<a, (b>"), None);
        assert_eq!(properties(r#"%0 = "toy.a"(<<UNKNOWN SSA VALUE>>) <{p = "}"}> : () -> i1"#), Some(r#"{p = "}"}"#));
        assert_eq!(properties(r#""toy.a"() {p = 1} : () -> ()"#), None);
    }

    #[test]
    fn a_layout_specification_becomes_llvms_string() {
        let specification = r#"#dlti.dl_spec<!llvm.ptr = dense<32> : vector<4xi64>, index = 32 : i64,
            i64 = dense<[32, 64]> : vector<2xi64>, "dlti.endianness" = "big">"#;
        assert_eq!(data_layout(specification), "p:32-i64:32-E");
    }
}
