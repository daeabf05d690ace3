//! The user's list of the runs that they started, in whichever folders those are. It holds only
//! paths, so no run is lost if it is deleted.

use std::cmp::Reverse;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::iter::zip;
use std::mem::take;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::os::{self, PortablePath};
use crate::store::{RunFolder, RunListing, StoreError};

/// This is enough for about two million runs.
const MAX_INDEX_BYTES: u64 = 256 << 20;
const MIN_RUNS_FOR_A_THREAD: usize = 500;

pub(crate) struct RunIndex {
    /// `None` for a user without a home folder.
    file: Option<PathBuf>,
}

/// It has the start time, so that another run which is later put at the same path is not taken for it.
#[derive(PartialEq, Serialize, Deserialize)]
struct IndexEntry {
    #[serde(with = "crate::text::stored_path")]
    path: PathBuf,
    started_at: Timestamp,
}

impl RunIndex {
    pub(crate) fn in_folder(data_dir: Option<&Path>) -> Self {
        Self { file: data_dir.map(|dir| dir.join("runs.jsonl")) }
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Adds a new run. A failure is only logged, since a review works without the index.
    pub(crate) fn add_run(&self, folder: &Path, started_at: Timestamp) {
        if let Err(error) = self.add(folder, started_at) {
            tracing::warn!(%error, "the run is not in the index");
        }
    }

    fn add(&self, run: &Path, started_at: Timestamp) -> io::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        file.parent().map(fs::create_dir_all).transpose()?;
        let line = serde_json::to_string(&IndexEntry { path: run.real_path()?, started_at })? + "\n";
        OpenOptions::new().create(true).append(true).open(file)?.write_all(line.as_bytes())
    }

    /// Whether this user started the run, so that the paths in its plan can be trusted.
    pub(crate) fn owns(&self, run: &Path, started_at: Timestamp) -> bool {
        run.real_path().is_ok_and(|path| self.entries().contains(&IndexEntry { path, started_at }))
    }

    /// The run that `name` means: a folder, a unique start of a folder's name, or `last`.
    pub(crate) fn find(&self, name: &Path, runs_dir: &Path) -> Result<PathBuf, StoreError> {
        if RunFolder::is_run(name) {
            return Ok(name.to_owned());
        }
        let name = name.to_string_lossy().into_owned();
        let runs = self.folders(runs_dir).into_iter().filter(|path| RunFolder::is_run(path));
        let mut matches: Vec<PathBuf> = if name == "last" {
            // A run that is too damaged to be listed still counts, by the time in its name. Skipping it
            // would resume an older run, and spend money on it, instead of reporting the damage.
            let started_at = |path: &PathBuf| {
                RunListing::at(path.clone())
                    .map(|run| run.started_at())
                    .or_else(|| RunFolder::time_in_name(path))
            };
            runs.min_by_key(|path| Reverse(started_at(path))).into_iter().collect()
        } else {
            let starts_with_name =
                |path: &PathBuf| path.file_name().is_some_and(|own| own.to_string_lossy().starts_with(&name));
            runs.filter(starts_with_name).collect()
        };
        match matches.len() {
            0 | 1 => matches.pop().ok_or(StoreError::NoSuchRun(name)),
            matches => Err(StoreError::Ambiguous { name, matches }),
        }
    }

    /// The user's runs and those in `runs_dir`, the newest first.
    pub(crate) fn list(&self, runs_dir: &Path) -> Vec<RunListing> {
        let mut folders = self.folders(runs_dir);
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let part = folders.len().div_ceil(cores).max(MIN_RUNS_FOR_A_THREAD);
        // The threads fill one list, because touching new memory costs as much as parsing does.
        let mut runs = vec![None; folders.len()];
        thread::scope(|scope| {
            for (folders, runs) in folders.chunks_mut(part).zip(runs.chunks_mut(part)) {
                scope.spawn(|| {
                    zip(folders, runs).for_each(|(folder, run)| *run = RunListing::at(take(folder)))
                });
            }
        });
        let mut runs: Vec<_> = runs.into_iter().flatten().collect();
        runs.sort_by_cached_key(|run| Reverse(run.started_at()));
        runs
    }

    fn folders(&self, runs_dir: &Path) -> Vec<PathBuf> {
        // Comparing paths as text is many times faster than name by name.
        let sort = |folders: &mut Vec<PathBuf>| folders.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        let (mut folders, mut nearby) = (Vec::new(), Vec::new());
        thread::scope(|scope| {
            scope.spawn(|| {
                let entries = runs_dir.real_path().and_then(fs::read_dir).into_iter().flatten().flatten();
                nearby.extend(entries.map(|entry| entry.path()));
                sort(&mut nearby);
            });
            folders.extend(self.entries().into_iter().map(|entry| entry.path));
            sort(&mut folders);
        });
        folders.append(&mut nearby);
        // This only has to merge the two sorted lists.
        sort(&mut folders);
        folders.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        folders
    }

    fn entries(&self) -> Vec<IndexEntry> {
        let bytes = self.file.as_ref().and_then(|file| os::read_regular(file, MAX_INDEX_BYTES).ok());
        let bytes = bytes.unwrap_or_default();
        bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}
