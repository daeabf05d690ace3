//! The `[crew]` settings, and the terms that they come to for one project.
//!
//! Only the user's own files can have them. A project may lower its budget, and name its check.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use futures_util::future::LocalBoxFuture;
use serde::Deserialize;
use toml_edit::{DocumentMut, Item, Table, value};

use super::layer::{Layer, Seconds};
use super::{ConfigError, Host, Settings, sources};
use crate::budget::Usd;
use crate::crew::{Building, Client, CrewError, Flags, Git, Home, Limits, Project, Staffing, Terms};
use crate::tools::Sandbox;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CrewLayer {
    budget: Option<Usd>,
    daily_cap: Option<Usd>,
    loop_cap: Option<Usd>,
    idle_allowance: Option<Usd>,
    cooldown: Option<Seconds>,
    warm_up: Option<Seconds>,
    /// By the repository's root.
    #[serde(default)]
    projects: BTreeMap<PathBuf, Grant>,
}

/// What the user allows one project.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Grant {
    builder: Option<bool>,
    check: Option<String>,
    sandbox: Option<bool>,
    network: Option<bool>,
    readable: Option<Vec<PathBuf>>,
    land: Option<bool>,
    push: Option<bool>,
}

impl From<ConfigError> for CrewError {
    fn from(error: ConfigError) -> Self {
        let is_of_variables = matches!(
            error,
            ConfigError::MissingKey { .. } | ConfigError::NoBackend | ConfigError::NotInstalled(_)
        );
        let hint = if is_of_variables {
            ". A running supervisor sees new variables only after `crew stop --all`"
        } else {
            ""
        };
        Self::Refused(format!("{error}{hint}"))
    }
}

impl Host {
    pub(crate) fn crew_client(&self) -> Result<Client, ConfigError> {
        let invalid = |message: &str| ConfigError::Invalid(message.into());
        let git = self
            .find_program("git")
            .ok_or_else(|| invalid("the crew needs git; install version 2.38 or later"))?;
        let home = Home {
            folder: self
                .data_dir
                .as_ref()
                .ok_or_else(|| invalid("the crew needs a home folder; set HOME"))?
                .join("crew"),
            git: Git::new(git, self.variables_for_programs()),
            templates: self.config_dir.as_ref().map(|folder| folder.join("roles")),
        };
        Ok(Client { home, variables: self.variables_for_programs(), staffing: Box::new(self.clone()) })
    }

    /// Grants the `builder` policy to the project at `root`, in the user's own file. Returns that file.
    pub(crate) fn allow_building(&self, root: &Path) -> Result<PathBuf, ConfigError> {
        let path = sources::user_file(self).unwrap_or_default();
        let cannot = |cause: &dyn ToString| {
            ConfigError::Invalid(format!(
                "cannot change {}: {}; mend it, and try again",
                path.display(),
                crate::text::one_line(&cause.to_string())
            ))
        };
        let old = if path.exists() { sources::read_text("config", &path)? } else { String::new() };
        sources::config_from(&old, &path)?;
        let mut file: DocumentMut = old.parse().map_err(|error| cannot(&error))?;
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let keys = ["crew", "projects", &root.to_string_lossy()].map(str::to_owned);
        let grant = keys.iter().fold(file.as_item_mut(), |outer, key| {
            let inner = if outer.is_table() {
                Item::Table(implicit.clone())
            } else {
                value(toml_edit::InlineTable::new())
            };
            outer[key].or_insert(inner)
        });
        grant["builder"] = value(true);
        crate::store::replace(&path.canonicalize().unwrap_or(path.clone()), &file.to_string())
            .map_err(|error| cannot(&error))?;
        Ok(path)
    }

    pub(crate) fn allows_building(&self, root: &Path, flags: &Flags) -> Result<bool, ConfigError> {
        Ok(self.crew_settings(root, flags)?.granted(root, |grant| grant.builder) == Some(true))
    }

    fn crew_settings(&self, root: &Path, flags: &Flags) -> Result<Settings, ConfigError> {
        let Flags { backend, model, config, budget, daily_cap, loop_cap } = flags.clone();
        let crew = Some(CrewLayer { budget, daily_cap, loop_cap, ..CrewLayer::default() });
        let host = Self { working_dir: root.to_owned(), ..self.clone() };
        let mut settings =
            Settings::load(&host, Layer { backend, model, crew, ..Layer::default() }, config.as_deref())?;
        settings.layers.push(Layer { idle_timeout: Some(Seconds(Limits::DEADLINE)), ..Layer::default() });
        Ok(settings)
    }
}

impl Staffing for Host {
    fn limits(&self, root: &Path, flags: &Flags) -> Result<Limits, CrewError> {
        Ok(self.crew_settings(root, flags)?.crew_limits())
    }

    fn terms<'a>(
        &'a self,
        root: &'a Path,
        flags: &'a Flags,
        project: &'a Project,
    ) -> LocalBoxFuture<'a, Result<Terms, CrewError>> {
        Box::pin(async move {
            let mut settings = self.crew_settings(root, flags)?;
            let mut limits = settings.crew_limits();
            limits.budget = limits.budget.min(project.budget.unwrap_or(Usd::MAX));
            let (building, postings) = (settings.building(root, project)?, settings.postings(project).await?);
            Ok(Terms { limits, building, postings, warnings: settings.warnings })
        })
    }
}

impl Settings {
    fn crew_limits(&self) -> Limits {
        let (default, crews) =
            (Limits::DEFAULT, || self.layers.iter().filter_map(|layer| layer.crew.as_ref()));
        let wait = |field: fn(&CrewLayer) -> Option<Seconds>| crews().find_map(field)?.0.try_into().ok();
        Limits {
            budget: crews().find_map(|crew| crew.budget).unwrap_or(default.budget),
            daily_cap: crews().find_map(|crew| crew.daily_cap).unwrap_or(default.daily_cap),
            loop_cap: crews().find_map(|crew| crew.loop_cap).unwrap_or(default.loop_cap),
            idle_allowance: crews().find_map(|crew| crew.idle_allowance).unwrap_or(default.idle_allowance),
            cooldown: wait(|crew| crew.cooldown).unwrap_or(default.cooldown),
            warm_up: wait(|crew| crew.warm_up).unwrap_or(default.warm_up),
        }
    }

    fn granted<T>(&self, root: &Path, field: impl Fn(&Grant) -> Option<T>) -> Option<T> {
        let grants =
            self.layers.iter().filter_map(|layer| layer.crew.as_ref()).flat_map(|crew| &crew.projects);
        let is_root = |path: &Path| {
            Some(self.host.at_home(path))
                .filter(|path| path.is_absolute())
                .and_then(|path| path.canonicalize().ok())
                .is_some_and(|path| path == root)
        };
        grants.filter(|(path, _)| is_root(path)).find_map(|(_, grant)| field(grant))
    }

    fn building(&self, root: &Path, project: &Project) -> Result<Option<Building>, ConfigError> {
        let is_on = |field: fn(&Grant) -> Option<bool>| self.granted(root, field) == Some(true);
        if !is_on(|grant| grant.builder) {
            return Ok(None);
        }
        let missing = "the sandbox needs bubblewrap, on Linux; install it, or set `sandbox = false` for this project in your own config";
        let bubblewrap = (self.granted(root, |grant| grant.sandbox) != Some(false))
            .then(|| self.host.find_program("bwrap").ok_or_else(|| ConfigError::Invalid(missing.into())))
            .transpose()?;
        let readable = self.granted(root, |grant| grant.readable.clone()).unwrap_or_default();
        let readable = readable.iter().map(|path| root.join(self.host.at_home(path))).collect();
        Ok(Some(Building {
            sandbox: Sandbox::new(
                bubblewrap,
                is_on(|grant| grant.network),
                &self.host.variables_for_programs(),
                readable,
            ),
            check: self.granted(root, |grant| grant.check.clone()).or(project.check.clone()),
            lands: is_on(|grant| grant.land),
            pushes: is_on(|grant| grant.push),
        }))
    }
}
