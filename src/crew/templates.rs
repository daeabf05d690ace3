//! Role templates, the bundled ones and the user's, and which of them a repository calls for.

use std::path::Path;

use globset::{Glob, GlobSet};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::files::unusable;
use super::mail::front_matter;
use super::{CrewError, Result};
use crate::text;

/// So that a recommendation comes at once in any repository.
const MAX_WALKED: usize = 20_000;

macro_rules! bundled {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../assets/crew/roles/", $name, ".md")))),+] };
}

pub(super) struct Template {
    pub(super) name: String,
    /// Its entry in `project.yaml`.
    pub(super) entry: Map<String, Value>,
    pub(super) rules: String,
    /// The files that call for it, or `None` if every project does.
    when: Option<GlobSet>,
}

impl Template {
    fn parse(name: &str, file: &str) -> std::result::Result<Self, String> {
        #[derive(Default, Deserialize)]
        struct Matter {
            when: Option<Vec<String>>,
            #[serde(flatten)]
            entry: Map<String, Value>,
        }
        let (Matter { when, entry }, rules) = front_matter(file)?;
        let globs = |patterns: Vec<String>| {
            patterns
                .iter()
                .map(|glob| Glob::new(glob))
                .collect::<std::result::Result<Vec<_>, _>>()
                .and_then(GlobSet::new)
        };
        let when = when.map(globs).transpose().map_err(|error| error.to_string())?;
        Ok(Self { name: name.into(), entry, rules: format!("{}\n", rules.trim()), when })
    }

    /// The user's own, in `folder`, take the place of those with the same name.
    pub(super) fn all(folder: Option<&Path>) -> Result<Vec<Self>> {
        let bundled =
            bundled!("lead", "core-dev", "frontend", "reviewer", "security", "research", "agent-architect");
        let mut all: Vec<_> = bundled
            .iter()
            .map(|(name, file)| Self::parse(name, file).expect("the bundled roles are tested"))
            .collect();
        let entries = folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        for path in
            entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|kind| kind == "md"))
        {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let file = text::decode(&std::fs::read(&path).map_err(|cause| unusable(&path, &cause))?);
            let own = file
                .ok_or("it is not text, so save it as UTF-8".into())
                .and_then(|file| Self::parse(&name, &file));
            let own = own.map_err(|fault| {
                CrewError::Refused(format!("cannot use the role template {}: {fault}", path.display()))
            })?;
            all.retain(|template| template.name != own.name);
            all.push(own);
        }
        Ok(all)
    }

    /// Why the repository with these `files` needs this role, if it does.
    pub(super) fn reason(&self, files: &[String]) -> Option<String> {
        let Some(when) = &self.when else { return Some(String::new()) };
        files.iter().find(|file| when.is_match(file.to_lowercase())).map(|file| format!("for {file}"))
    }
}

pub(super) fn files_in(root: &Path) -> Vec<String> {
    let entries =
        ignore::WalkBuilder::new(root).sort_by_file_name(Ord::cmp).build().flatten().take(MAX_WALKED);
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned())).collect()
}

pub(super) fn check_for(root: &Path) -> Option<&'static str> {
    let checks = [
        ("Cargo.toml", "cargo test"),
        ("go.mod", "go test ./..."),
        ("package-lock.json", "npm ci --offline && npm test"),
        ("package.json", "npm test"),
        ("pyproject.toml", "python3 -m pytest"),
        ("Makefile", "make test"),
    ];
    checks.into_iter().find(|(sign, _)| root.join(sign).is_file()).map(|(_, check)| check)
}
