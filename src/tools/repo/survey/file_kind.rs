//! What a file's path says about it: its language, and whether it is the team's own work.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

/// Each language is its name, and then its extensions.
const CODE: &str = "Rust rs;Go go;Python py pyi;JavaScript js jsx mjs cjs;TypeScript ts tsx mts;Java java;\
    Kotlin kt kts;Scala scala;Groovy groovy gradle;C# cs;F# fs;C c h;C++ cc cpp cxx hpp hh;Objective-C m mm;\
    Swift swift;Ruby rb rake erb;PHP php;Elixir ex exs;Erlang erl;Clojure clj cljs;Haskell hs;OCaml ml;Dart dart;\
    Lua lua;Perl pl pm;R r;Julia jl;Zig zig;Nix nix;Solidity sol;Vue vue;Svelte svelte;Shell sh bash zsh;\
    PowerShell ps1;SQL sql;Terraform tf hcl;Bicep bicep;Puppet pp;Protobuf proto;GraphQL graphql gql";
const OTHER_TEXT: &str = "Prose md mdx markdown rst adoc txt;Settings yaml yml toml ini cfg conf properties;\
    Web html css scss less;Data json jsonl xml csv tsv svg lock sum snap po map";

#[derive(Clone, Copy)]
pub(super) struct FileLanguage {
    pub(super) name: &'static str,
    pub(super) is_code: bool,
}

impl FileLanguage {
    pub(super) fn of(path: &str) -> Option<Self> {
        static BY_EXTENSION: LazyLock<HashMap<&str, FileLanguage>> = LazyLock::new(|| {
            let mut languages = HashMap::new();
            for (table, is_code) in [(CODE, true), (OTHER_TEXT, false)] {
                for (name, extensions) in table.split(';').filter_map(|row| row.split_once(' ')) {
                    languages
                        .extend(extensions.split(' ').map(|ending| (ending, FileLanguage { name, is_code })));
                }
            }
            languages
        });
        BY_EXTENSION.get(path.rsplit_once('.')?.1).copied()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FileOrigin {
    Own,
    /// A test, a benchmark or an example.
    Test,
    /// Copied from elsewhere, or written by a program.
    Foreign,
}

impl FileOrigin {
    pub(super) fn of(path: &str) -> Self {
        // With `\w`, which stands for every letter in Unicode, these would hold almost 1 MB of memory.
        static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [
                r"(^|/)(vendor|node_modules|third[_-]party|dist|generated|genproto|__snapshots__|\.yarn)/|[.-]lock(\.[^/.]+)?$|\.(min\.[^/.]+|pb\.[^/.]+|sum|snap|map|svg)$|_pb2[^/.]*\.py$",
                r"(^|/)(_*tests?_*|[^/.]+[-_]tests?|spec|e2e|testdata|_*fixtures_*|_*mocks_*|examples?|benches)/|(^|/)test_[^/]*$|[._/](tests?|spec)\.[^/.]+$|Tests?\.[^/.]+$",
            ]
            .map(|pattern| Regex::new(pattern).expect("the patterns are tested"))
        });
        match &*PATTERNS {
            [foreign, _] if foreign.is_match(path) => Self::Foreign,
            [_, test] if test.is_match(path) => Self::Test,
            _ => Self::Own,
        }
    }
}
