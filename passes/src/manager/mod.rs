//! What passes are made of and run by. It knows no particular pass.

mod contract;
pub mod driver;
mod input_options;
mod options;
mod pass;
mod sequence;
mod session;

pub use contract::{Construct, Sighting};
pub use input_options::InputOptions;
pub use options::PassOptions;
pub use pass::Pass;
pub(crate) use pass::{Standing, runs_of};
pub use sequence::Pipeline;
pub use session::Session;
