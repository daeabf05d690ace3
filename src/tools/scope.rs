//! The paths that a builder may change.

use std::path::{Component, Path};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::secrets;

/// An agent CLI runs what these name, outside any sandbox, as soon as the user opens it here.
pub(crate) const AGENT_SETTINGS: [&str; 11] = [
    ".agents",
    ".claude",
    ".codex",
    ".github/copilot",
    ".github/hooks",
    ".github/lsp.json",
    ".github/mcp.json",
    ".mcp.json",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
];

#[derive(Clone, Debug)]
pub(crate) struct Scope {
    patterns: Gitignore,
    /// Files that are open whatever the patterns say.
    also: Vec<String>,
}

impl Scope {
    /// The patterns are those of an ignore file, but each starts at the repository's root.
    pub(crate) fn new(patterns: &[String]) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new("");
        for pattern in patterns {
            let (sign, path) = pattern.strip_prefix('!').map_or(("", pattern.as_str()), |path| ("!", path));
            let path = path.trim_start_matches("./").trim_start_matches('/');
            builder
                .add_line(None, &format!("{sign}/{}", if matches!(path, "" | ".") { "**" } else { path }))?;
        }
        Ok(Self { patterns: builder.build()?, also: Vec::new() })
    }

    pub(crate) fn with(&self, files: &[String]) -> Self {
        Self { also: files.to_vec(), ..self.clone() }
    }

    /// No scope reaches out of the repository, or into git's files, the crew's, an agent CLI's or a secret.
    pub(crate) fn allows(&self, file: &Path) -> bool {
        let is_ordinary = |part| match part {
            Component::Normal(name) => {
                !secrets::is_secret_name(name) && !name.eq_ignore_ascii_case(".evomesh")
            }
            _ => false,
        };
        // A link in place of their folder would supply them too.
        let is_setting = |setting: &&str| file.starts_with(setting) || Path::new(setting).starts_with(file);
        file.components().all(is_ordinary)
            && !AGENT_SETTINGS.iter().any(is_setting)
            && (self.also.iter().any(|open| file == Path::new(open))
                || self.patterns.matched_path_or_any_parents(file, false).is_ignore())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(patterns: &[&str], file: &str) -> bool {
        Scope::new(&patterns.iter().map(|&pattern| pattern.into()).collect::<Vec<_>>())
            .unwrap()
            .allows(Path::new(file))
    }

    #[test]
    fn a_pattern_starts_at_the_root_and_covers_what_is_under_it() {
        let patterns = ["src/server/frontend*", "docs/", "./README.md", "!docs/adr/**"];
        for file in ["src/server/frontend.js", "src/server/frontend/a.css", "docs/a/b.md", "README.md"] {
            assert!(allows(&patterns, file), "{file}");
        }
        for file in ["src/server/index.ts", "src/docs/a.md", "docs/adr/1.md", "src/README.md", "docs.md"] {
            assert!(!allows(&patterns, file), "{file}");
        }
    }

    #[test]
    fn the_widest_scope_still_has_its_bounds() {
        assert!(allows(&["."], "a/b.rs") && allows(&["**"], "b.rs"));
        for file in
            ["../a", "/etc/a", "a/../../b", ".git", "a/.GIT/config", ".evomesh/project.yaml", ".env", ""]
        {
            assert!(!allows(&["*.rs", ".evomesh/", "a/**"], file), "{file}");
        }
        assert!(allows(&["."], ".github/workflows/ci.yml"));
        for file in [".claude/settings.json", ".mcp.json", ".github/hooks/a.json", ".github"] {
            assert!(!allows(&["."], file), "{file}");
        }
    }
}
