//! What `read`, `glob` and `grep` return.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use globset::GlobBuilder;
use regex::RegexBuilder;

use super::{MAX_OUTPUT_BYTES, Repo};
use crate::text::clip;

const MAX_READ_LINE_BYTES: usize = 1_000;
const MAX_MATCH_BYTES: usize = 240;

pub(super) fn read(repo: &Repo, path: &str, from_line: usize) -> Result<String, String> {
    // One answer for every case, so that it does not tell whether a withheld file exists.
    let file = repo.resolve(path).ok_or(
        "There is no such file to read. Paths are relative to the repository's root; \
         ignored files and likely secrets are withheld. Use glob to list files.",
    )?;
    let text = repo.text(&file)?;
    let skipped = from_line.saturating_sub(1);
    let lines = text.lines().zip(1..).skip(skipped);
    let numbered = lines.map(|(line, number)| format!("{number}\t{}", clip(line, MAX_READ_LINE_BYTES)));
    Ok(bounded(numbered, |shown| {
        format!("[The file goes on. Read it with from_line {}.]", skipped + shown + 1)
    }))
}

pub(super) fn glob(repo: &Repo, pattern: &str) -> Result<String, String> {
    let matches = matcher(pattern)?;
    let names = gather(repo, matches, |file| vec![file.display().to_string()]);
    Ok(bounded(names, |_| "[More files match. Narrow the pattern.]".into()))
}

pub(super) fn grep(repo: &Repo, pattern: &str, glob: Option<&str>) -> Result<String, String> {
    let regex = RegexBuilder::new(pattern).multi_line(true).build();
    let regex = regex.map_err(|error| format!("The pattern is not valid: {error}"))?;
    let matches = glob.filter(|glob| !glob.is_empty()).map(matcher).transpose()?;
    let hits = gather(
        repo,
        |file| matches.as_ref().is_none_or(|matches| matches(file)),
        |file| {
            // One search of the whole text rules most files out, far faster than one for each line.
            let text = repo.text(file).ok().filter(|text| regex.is_match(text)).unwrap_or_default();
            let found =
                text.lines().zip(1..).filter(|(line, _)| regex.is_match(line)).take(MAX_OUTPUT_BYTES / 4);
            found
                .map(|(line, number)| format!("{}:{number}:{}", file.display(), clip(line, MAX_MATCH_BYTES)))
                .collect()
        },
    );
    Ok(bounded(hits, |_| "[More lines match. Narrow the pattern or give a glob.]".into()))
}

/// The lines of the files that come first by name, and more of them than one output holds.
#[derive(Default)]
struct Firsts {
    lines: BTreeMap<PathBuf, Vec<String>>,
    bytes: usize,
}

impl Firsts {
    fn has_room_for(&self, file: &Path) -> bool {
        self.bytes <= MAX_OUTPUT_BYTES || self.lines.last_key_value().is_some_and(|(last, _)| file < last)
    }

    fn add(&mut self, file: &Path, lines: Vec<String>) {
        let size = |lines: &[String]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
        self.bytes += size(&lines);
        self.lines.insert(file.to_owned(), lines);
        while let Some(last) = self.lines.last_entry()
            && self.bytes - size(last.get()) > MAX_OUTPUT_BYTES
        {
            self.bytes -= size(&last.remove());
        }
    }
}

/// The same lines in the same order, whichever thread reaches a file first.
fn gather(
    repo: &Repo,
    is_wanted: impl Fn(&Path) -> bool + Sync,
    lines_of: impl Fn(&Path) -> Vec<String> + Sync,
) -> impl Iterator<Item = String> {
    let gathered = Mutex::new(Firsts::default());
    let firsts = || gathered.lock().unwrap_or_else(PoisonError::into_inner);
    repo.each_file(|file| {
        let is_wanted = is_wanted(file) && firsts().has_room_for(file);
        if let Some(lines) = is_wanted.then(|| lines_of(file)).filter(|lines| !lines.is_empty()) {
            firsts().add(file, lines);
        }
    });
    std::mem::take(&mut firsts().lines).into_values().flatten()
}

/// As in an ignore file, a pattern without a slash matches at any depth.
fn matcher(pattern: &str) -> Result<impl Fn(&Path) -> bool + use<>, String> {
    let pattern = pattern.trim_start_matches("./");
    let glob = GlobBuilder::new(pattern).literal_separator(pattern.contains('/')).build();
    let matcher = glob.map_err(|error| format!("The glob is not valid: {error}"))?.compile_matcher();
    Ok(move |file: &Path| {
        matcher.is_match(file) || file.file_name().is_some_and(|name| matcher.is_match(name))
    })
}

/// As many `lines` as fit, then what `more` says given how many were shown.
fn bounded(lines: impl Iterator<Item = String>, more: impl Fn(usize) -> String) -> String {
    let mut output = String::new();
    for (shown, line) in lines.enumerate() {
        if output.len() + line.len() >= MAX_OUTPUT_BYTES {
            return output + &more(shown);
        }
        output.push_str(&line);
        output.push('\n');
    }
    if output.is_empty() { "[Nothing found.]".into() } else { output }
}
