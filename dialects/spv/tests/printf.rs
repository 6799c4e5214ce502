//! The `printf` formatter, against the shell's `printf` and the examples of OpenCL C's specification.

use std::process::Command;

use spirula_spv::printf::Argument::{self, Floats, Integers, Text};
use spirula_spv::printf::{format, text_arguments};

fn printed(text: &str, arguments: &[Argument]) -> String {
    let mut out = Vec::new();
    format(text.as_bytes(), arguments, &mut out);
    String::from_utf8(out).unwrap()
}

/// Each conversion with the `letters`, under each choice of flags, width and precision.
fn conversions(length: &str, letters: &str) -> Vec<String> {
    let mut all = Vec::new();
    for letter in letters.chars() {
        // C has no alternative form of a decimal integer.
        let flags = ["", "-", "+", " ", "0", "+0", "-0", "#", "#0"];
        for flags in flags.iter().filter(|flags| !(flags.contains('#') && "du".contains(letter))) {
            for field in ["", "12", ".0", ".3", "14.9"] {
                all.push(format!("%{flags}{field}{length}{letter}|"));
            }
        }
    }
    all
}

#[track_caller]
fn check_against_shell(conversions: &[String], spelling: &str, argument: Argument) {
    let arguments = conversions.iter().map(|_| spelling);
    let shell = Command::new("printf").env("LC_ALL", "C").arg(conversions.concat()).args(arguments).output().unwrap();
    let expected = String::from_utf8(shell.stdout).unwrap();
    assert_eq!(expected.matches('|').count(), conversions.len());
    for (conversion, expected) in conversions.iter().zip(expected.split_inclusive('|')) {
        assert_eq!(printed(conversion, std::slice::from_ref(&argument)), expected, "{conversion} of {spelling}");
    }
}

#[test]
fn numbers_are_written_as_in_c() {
    for number in [0, 1, -1, 4095, i64::MIN] {
        check_against_shell(&conversions("l", "duoxX"), &number.to_string(), Integers(vec![number as u64]));
    }
    let floats = [0.0, -0.0, 0.5, 1.5, -2.5, 0.0001, 0.00001234, 99999.95, 123456789.0, 1e100, 5e-324, f64::INFINITY];
    for number in floats {
        // All the digits, because the shell reads a long double.
        check_against_shell(&conversions("", "fFeEgG"), &format!("{number:.800e}"), Floats(vec![number]));
    }
}

#[test]
fn other_conversions_are_written_as_specified() {
    let integer = |bits: i64| Integers(vec![bits as u64]);
    let float = |number| Floats(vec![number]);
    let cases = [
        ("%2.2v4hlf", vec![Floats(vec![1.0, 2.0, 3.0, 4.0])], "1.00,2.00,3.00,4.00"),
        ("%#v4hhx", vec![Integers(vec![0xfa, 0xfb, 0xfc, 0xfd])], "0xfa,0xfb,0xfc,0xfd"),
        ("%hhd %hu %d", vec![integer(0x180), integer(-1), integer(0xffff_ffff)], "-128 65535 -1"),
        ("%a %.1a %A", vec![float(1.0), float(1.96875), float(-0.1)], "0x1p+0 0x2.0p+0 -0X1.999999999999AP-4"),
        ("%#.0a %a %010a", vec![float(0.0), float(5e-324), float(3.0)], "0x0.p+0 0x0.0000000000001p-1022 0x001.8p+1"),
        ("%05f %F", vec![float(f64::NAN), float(f64::NAN)], "  nan NAN"),
        ("%-4.2s|%3c|%p 100%%", vec![Text(b"abc".into()), integer(65), integer(16)], "ab  |  A|0x10 100%"),
        ("%*d|%.*f", vec![integer(-3), integer(7), integer(1), float(0.25)], "7  |0.2"),
        ("%f %y %v4d %d %", vec![integer(1), integer(2)], "%f %y %v4d %d %"),
    ];
    for (text, arguments, expected) in cases {
        assert_eq!(printed(text, &arguments), expected);
    }
    assert_eq!(printed("%99999999999999999999.99999999999g", &[float(1.0)]).len(), 32_767);
    assert_eq!(text_arguments(b"%d %%s %.*s %p"), [false, false, true, false]);
}
