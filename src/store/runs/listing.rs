//! A run's row in a list. It is read from the run's small derived files where possible, since
//! reading every log would be slow.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::os;
use crate::report::{CallCharge, RunCharges, Summary};
use crate::run::Status;
use crate::store::RunFolder;

const MAX_DERIVED_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct RunListing {
    #[serde(serialize_with = "crate::text::stored_path::as_text")]
    pub(crate) path: PathBuf,
    /// Its `status` is `running`, but no process has it open.
    pub(crate) interrupted: bool,
    #[serde(flatten)]
    pub(crate) summary: Summary,
}

impl RunListing {
    /// `None` for a folder that is gone or is not a run.
    pub(crate) fn at(path: PathBuf) -> Option<Self> {
        if !RunFolder::is_run(&path) {
            return None;
        }
        let stored = derived_file::<Summary>(&path, "state.json");
        if let Some(summary) = stored.filter(|summary| summary.status != Status::Running) {
            return Some(Self { path, interrupted: false, summary });
        }
        // If the run is still going or was killed, its derived files may be older than its log.
        let (folder, state, _) = RunFolder::read(path.clone()).ok()?;
        let interrupted = state.status == Status::Running && !folder.has_writer();
        let mut summary = Summary::of(&state);
        if interrupted {
            // A resume will charge the requests that were left open in full.
            summary.total_usd += state.ledger.total().held;
        }
        Some(Self { path, interrupted, summary })
    }

    pub(crate) fn status(&self) -> String {
        if self.interrupted { "interrupted".into() } else { self.summary.status.to_string() }
    }

    pub(crate) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn started_at(&self) -> Timestamp {
        self.summary.started_at
    }

    pub(crate) fn charges(&self) -> Option<RunCharges> {
        #[derive(Deserialize)]
        struct UsageFile {
            calls: Vec<CallCharge>,
        }
        let is_current = self.summary.status != Status::Running;
        match derived_file(&self.path, "usage.json").filter(|_| is_current) {
            Some(UsageFile { calls }) => {
                Some(RunCharges { started_at: self.started_at(), calls, is_checkup: false })
            }
            None => RunFolder::read(self.path.clone()).ok().map(|(_, state, _)| RunCharges::of(&state)),
        }
    }
}

/// `None` if the file cannot be used for any reason, since the log can stand in for it.
fn derived_file<T: DeserializeOwned>(run: &Path, name: &str) -> Option<T> {
    let bytes = os::read_regular(&run.join(name), MAX_DERIVED_FILE_BYTES).ok()?;
    // Checking the whole file for UTF-8 is faster than having the parser check each string.
    serde_json::from_str(str::from_utf8(&bytes).ok()?).ok()
}
