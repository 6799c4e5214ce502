//! `.npy` files as NumPy writes them, and as accidents leave them.

use spirula::run::{Array, Element};

pub fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16 + 1).to_le_bytes()[..], header.as_bytes(), b"\n", data].concat()
}

pub fn header(description: &str, is_fortran: bool, shape: &str) -> String {
    format!(
        "{{'descr': {description}, 'fortran_order': {}, 'shape': {shape}, }}",
        if is_fortran { "True" } else { "False" }
    )
}

#[test]
fn any_order_of_axes_and_bytes_gives_the_same_array() {
    let expected = Array::range(Element::Signed(2), &[2, 3, 4]).unwrap();
    let by_columns = || (0..4_i16).flat_map(|k| (0..3).flat_map(move |j| (0..2).map(move |i| 12 * i + 4 * j + k)));
    let files = [
        ("'>i2'", false, (0..24).flat_map(i16::to_be_bytes).collect::<Vec<_>>()),
        ("'<i2'", true, by_columns().flat_map(i16::to_le_bytes).collect()),
        ("'>i2'", true, by_columns().flat_map(i16::to_be_bytes).collect()),
    ];
    for (description, is_fortran, data) in files {
        assert_eq!(Array::from_npy(&npy(&header(description, is_fortran, "(2, 3, 4)"), &data)).unwrap(), expected);
    }
    assert_eq!(Array::from_npy(&expected.to_npy().unwrap()).unwrap(), expected);
}

#[test]
fn each_number_of_a_record_is_swapped_by_itself() {
    let description = "[('a', '>u2', (2,)), ('b', '<u2'), ('', '|V2'), ('c', '>c8')]";
    let array = Array::from_npy(&npy(&header(description, false, "()"), &Vec::from_iter(0..16))).unwrap();
    assert_eq!(array.bytes(), [1, 0, 3, 2, 4, 5, 6, 7, 11, 10, 9, 8, 15, 14, 13, 12]);
    assert_eq!(array.element(), Element::Other(16));
    assert_eq!(Array::from_npy(&array.to_npy().unwrap()).unwrap(), array);
}

#[test]
fn a_damaged_file_is_refused_with_its_cause() {
    let floats = |shape: &str| header("'<f4'", false, shape);
    for (file, cause) in [
        (npy(&floats("(2,)"), &[0; 7]), "needs 8 bytes, and it has 7"),
        (npy(&floats("(2,)"), &[0; 9]), "needs 8 bytes, and it has 9"),
        (npy(&floats("(4611686018427387904,)"), &[]), "too large"),
        (npy(&floats("(-1,)"), &[]), "negative"),
        (npy(&floats(&"(".repeat(500)), &[]), "nests too deep"),
        (npy(&header("'|O'", false, "(1,)"), &[0; 8]), "Python objects"),
        (npy("{'descr': '<f4'}", &[]), "fortran_order"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "ends in its header"),
        (b"PK\x03\x04".to_vec(), "not a .npy file"),
    ] {
        let error = Array::from_npy(&file).unwrap_err();
        assert!(error.message().contains(cause), "{cause}: {error}");
    }
    let whole = npy(&floats("(2,)"), &[0; 8]);
    assert!((0..whole.len()).all(|length| Array::from_npy(&whole[..length]).is_err()));
}

#[test]
fn a_view_shows_both_ends() {
    let long = Array::range(Element::Unsigned(1), &[3, 100]).unwrap();
    assert_eq!(long.to_string(), "u8[3, 100] = [0, 1, 2, 3, 4, 5, 6, 7, ..., 42, 43]");
    assert_eq!(Array::parse(Element::Float(2), "1.5, -inf").unwrap().to_string(), "f16[2] = [1.5, -inf]");
    assert_eq!(Array::parse(Element::Signed(1), "-128,0xff").unwrap().to_string(), "i8[2] = [-128, -1]");
    assert!(Array::parse(Element::Float(2), "1e6").is_err() && Array::parse(Element::Signed(1), "-129").is_err());
}
