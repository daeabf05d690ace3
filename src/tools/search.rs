//! What `read`, `glob` and `grep` return.

use std::path::Path;

use globset::GlobBuilder;
use regex::Regex;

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
    let names = repo.files().filter(|file| matches(file)).map(|file| file.display().to_string());
    Ok(bounded(names, |_| "[More files match. Narrow the pattern.]".into()))
}

pub(super) fn grep(repo: &Repo, pattern: &str, glob: Option<&str>) -> Result<String, String> {
    let regex = Regex::new(pattern).map_err(|error| format!("The pattern is not valid: {error}"))?;
    let matches = matcher(glob.filter(|glob| !glob.is_empty()).unwrap_or("*"))?;
    let hits = repo.files().filter(|file| matches(file)).flat_map(|file| {
        let text = repo.text(&file).unwrap_or_default();
        let found = text.lines().zip(1..).filter(|(line, _)| regex.is_match(line));
        found
            .map(|(line, number)| format!("{}:{number}:{}", file.display(), clip(line, MAX_MATCH_BYTES)))
            .collect::<Vec<_>>()
    });
    Ok(bounded(hits, |_| "[More lines match. Narrow the pattern or give a glob.]".into()))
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
