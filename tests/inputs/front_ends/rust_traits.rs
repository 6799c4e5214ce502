// Rust with its standard library and unwinding: trait objects, closures, slices, floats, and a panic with a message.
// build: rustc --edition 2021 --crate-type lib -C opt-level=$LEVEL --emit llvm-ir $SOURCE -o $OUT
// flags: --kernel k
// in: 3 1 2 6.25 0
// out: 9 6 14 1 2.5 3 2 1 7 0xAAAAAAAA
trait Shape {
    fn area(&self) -> u32;
    fn doubled(&self) -> u32 {
        2 * self.area()
    }
}

struct Square(u32);
struct Strip(u32, u32);

impl Shape for Square {
    fn area(&self) -> u32 {
        self.0 * self.0
    }
}

impl Shape for Strip {
    fn area(&self) -> u32 {
        self.0 * self.1
    }
}

#[inline(never)]
fn apply(function: &dyn Fn(u32) -> u32, x: u32) -> u32 {
    function(x)
}

pub fn unreached() -> String {
    format!("{:?}", std::env::args())
}

#[no_mangle]
pub extern "C" fn k(input: &[u32; 8], output: &mut [u32; 16]) {
    let (square, strip) = (Square(input[0]), Strip(input[0], input[1]));
    let shapes: [&dyn Shape; 2] = std::hint::black_box([&square, &strip]);
    output[0] = shapes[0].area();
    output[1] = shapes[input[1] as usize].doubled();
    output[2] = input[..input[0] as usize].iter().map(|x| x * x).sum();
    output[3] = u32::from(input[..2] > input[1..3]);
    output[4] = f32::from_bits(input[3]).sqrt().to_bits();
    output[5..8].copy_from_slice(&input[..3]);
    output[6..8].reverse();
    let by = input[2];
    unsafe { std::ptr::write_volatile(&mut output[8], apply(&|x| x * by + 1, input[0])) };
    output[9] = input[0].checked_div(input[4]).unwrap_or_else(|| panic!("{} is not a divisor", input[4]));
}
