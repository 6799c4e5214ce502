//! Printing and parsing.

use spirula_core::{Context, ErrorKind, Global, Module, Result, Type, limits, parse};

mod toy {
    spirula_core::dialect! {
        pub dialect DIALECT = "toy";
        op Add = "add" (left, right) -> result: SAME_TYPE;
        op Any = "any";
        op Jump = "jump": TERMINATOR;
        op TwoRegions = "two-regions", regions = 2;
    }
}

/// Never edit this file: later releases must go on reading it.
const VERSION_1: &str = include_str!("stored/version-1.sir");

fn context() -> Context {
    Context::new(&[&toy::DIALECT]).unwrap()
}

fn read(text: &str) -> Result<Module> {
    parse(&context(), "t.sir", text)
}

#[test]
fn version_1_reads_and_prints_as_it_is_stored() {
    assert_eq!(read(VERSION_1).unwrap().to_string(), VERSION_1);
}

#[test]
fn the_way_a_file_is_saved_does_not_matter() {
    let saved = format!("\u{feff}// né\n{} // end", VERSION_1.trim_end());
    for line_end in ["\r\n", "\r"] {
        assert_eq!(read(&saved.replace('\n', line_end)).unwrap().to_string(), VERSION_1);
    }
}

#[test]
fn written_numbers_take_their_types() {
    for (ty, written, printed) in [
        ("i8", "-128", "128:i8"),
        ("i8", "0xff", "255:i8"),
        ("i65", "-1", "36893488147419103231:i65"),
        ("f32", "2", "2.0:f32"),
        ("f16", "1.0", "0x3c00:f16"),
        ("vector<2, i8>", "3", "[3:i8, 3:i8]:vector<2, i8>"),
        ("array<1, i8>", "[0:i8]", "null:array<1, i8>"),
    ] {
        let module = read(&format!("spirula.ir 1 global @g : {ty} at ptr<1> = {written}:{ty}")).unwrap();
        assert_eq!(module.context().display_constant(module.globals()[0].initializer.unwrap()), printed);
    }
}

#[test]
fn mistakes_have_a_line_and_a_column() {
    let body = |ops: &str| format!("kernel @k : fn() -> void body {{ ^0:\n{ops}\n}}");
    for (text, expected) in [
        ("globl @g".into(), "2:1: error: expected a definition, found `globl`\n  help: did you mean `global`?"),
        ("global @g : i0".into(), "2:13: error: an integer needs at least one bit"),
        ("global @g : i9000".into(), "2:13: error: `i9000` is wider than the limit"),
        ("type $a = vector<2, void>".into(), "2:11: error: a vector needs"),
        ("type $a = array<2, $a>".into(), "2:20: error: `$a` is not defined above"),
        ("value $a = 256:i8".into(), "2:12: error: the constant does not fit the type `i8`"),
        ("value $a = -129:i8".into(), "2:12: error: the constant does not fit the type `i8`"),
        ("value $a = [0:i8]:array<2, i8>".into(), "2:12: error: the constant does not fit"),
        ("module {é = 1}".into(), "2:9: error: expected a key, found `é`"),
        ("module {a = 1, a = 2}".into(), "2:16: error: the key `a` is given twice"),
        ("module {a = \"é\\q\"}".into(), "2:15: error: unknown escape"),
        ("module {a = \"b}\n".into(), "2:13: error: the string has no closing"),
        ("module {a = [1".into(), "2:15: error: expected `,` or `]`, but the file ends"),
        ("function @f : fn() -> void\nfunction @f : fn() -> void".into(), "3:1: error: `@f` is defined twice"),
        (body("toy.jmp()"), "3:1: error: there is no operation `toy.jmp`\n  help: did you mean `toy.jump`?"),
        (body("toy.jump(%x)"), "3:10: error: `%x` is not defined"),
        (body("toy.jump() [^x]"), "3:13: error: `^x` is not defined"),
        (body("%x = toy.any()"), "3:1: error: the operation has 1 results but 0 result types"),
        (body("%x, %x = toy.any() : i8, i8"), "3:5: error: `%x` is defined twice"),
        (
            body(" %x = toy.add(1:i8, 1:i16) : i8 loc(\"a.cl\", 9, 9) toy.jump()"),
            "3:2: error: `toy.add` needs operands",
        ),
    ] {
        let error = read(&format!("spirula.ir 1\n{text}")).err().unwrap().to_string();
        assert!(error.starts_with(&format!("t.sir:{expected}")), "{text}\n{error}");
    }
    assert_eq!(read("spirula.ir 2").err().unwrap().kind(), ErrorKind::Unsupported);
}

#[test]
fn deep_nesting_is_refused() {
    let chain: String = (1..2000).map(|index| format!("type ${index} = array<1, ${}>\n", index - 1)).collect();
    for text in [
        format!("module {{a = {}", "[".repeat(100_000)),
        format!("type $a = {}", "array<1, ".repeat(100_000)),
        format!("value $a = {}", "toy.add(".repeat(100_000)),
        format!(
            "kernel @k : fn() -> void{}",
            (0..1000).map(|n| format!(" body {{^{n}: toy.any()")).collect::<String>()
        ),
        format!("type $0 = i8\n{chain}"),
    ] {
        assert_eq!(read(&format!("spirula.ir 1\n{text}")).err().unwrap().kind(), ErrorKind::Limit);
    }
}

#[test]
fn built_types_are_held_to_the_limits() {
    let cx = context();
    let deepest = (0..limits::NESTING).fold(Type::I8, |ty, _| cx.array_type(ty, 1));
    assert!(limits::check(&cx).is_ok());
    cx.array_type(deepest, 1);
    assert_eq!(limits::check(&cx).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn shared_types_and_constants_print_in_linear_space() {
    let cx = context();
    let (ty, value) = (0..100).fold((Type::I8, cx.int(Type::I8, 1)), |(ty, value), _| {
        let pair = cx.struct_type(&[ty, ty]);
        (pair, cx.composite(pair, &[value, value]))
    });
    let mut global = Global::new(cx.name("g"), ty, cx.pointer_type(1));
    global.initializer = Some(value);
    let mut module = Module::new(cx);
    module.add_global(global).unwrap();
    let text = module.to_string();
    assert!(text.len() < 10_000, "{text}");
    assert_eq!(read(&text).unwrap().to_string(), text);
}

#[test]
fn damaged_text_is_refused_or_prints_back() {
    let characters: Vec<char> = VERSION_1.chars().collect();
    for at in 0..characters.len() {
        for end in [at + 1, characters.len()] {
            let damaged: String = characters[..at].iter().chain(&characters[end..]).collect();
            match read(&damaged) {
                Ok(module) => assert_eq!(read(&module.to_string()).unwrap().to_string(), module.to_string()),
                Err(error) => assert!(error.place().is_some_and(|place| place.line > 0), "{error}"),
            }
        }
    }
}
