//! What passes are made of and run by. It knows no particular pass.

pub mod driver;
mod pass;
mod sequence;
mod session;

pub use pass::Pass;
pub use sequence::Pipeline;
pub use session::Session;
