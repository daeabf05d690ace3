//! The face that other programs use. Everything `pub` here is a promise, so it names no type of a
//! dependency, and the details of events and decisions travel as the JSON of the run folder.

mod error;
mod model;
mod review;
mod run;
mod saved;

pub use error::Error;
pub use model::{Model, Question, Tokens};
pub use review::{Planned, Review};
pub use run::Run;
pub use saved::{Event, SavedRun};
