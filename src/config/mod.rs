//! Flags, environment and files, resolved once into a validated [`Plan`](crate::run::Plan).
//!
//! Whatever is wrong with the user's input is found here, before anything is sent.

mod backends;
mod brief;
mod error;
mod host;
mod layer;
mod seats;
mod settings;
mod sources;

pub(crate) use brief::{brief_from, read_brief};
pub(crate) use error::ConfigError;
pub(crate) use host::Host;
pub(crate) use layer::{Judges, Layer, RoleKey};
pub(crate) use settings::{RepoChoice, Settings};
