//! The stack of layers, and the plan that it resolves to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layer::{Layer, RoleKey};
use super::{ConfigError, Host, backends, sources};
use crate::agent::Connection;
use crate::backend::Demo;
use crate::budget::Usd;
use crate::engine::Resources;
use crate::review::{Aliases, BySide, Policy, Role, Rubric, Side};
use crate::run::{Brief, Plan, Seat};
use crate::text::listed;
use crate::tools::Repo;

const DEFAULT_BUDGET: Usd = Usd::cents(300);
const DEFAULT_JUDGES: u8 = 3;

pub(crate) struct Settings {
    pub(super) host: Host,
    /// The strongest first: flags, a resumed run's choices, `--config`, the environment, the
    /// project's file, the user's file.
    pub(super) layers: Vec<Layer>,
    pub(super) frozen: Option<Plan>,
    config_path: Option<PathBuf>,
    pub(crate) warnings: Vec<String>,
}

/// Which repository `agentic` roles read.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RepoChoice<'a> {
    Nothing,
    /// The one that the settings name, or else this.
    SettingsOr(Option<&'a Path>),
}

impl Settings {
    pub(crate) fn load(host: &Host, flags: Layer, config: Option<&Path>) -> Result<Self, ConfigError> {
        let mut settings = Self::from_flags(host, Layer::default());
        settings.layers = sources::user_file(host)
            .map(|path| sources::config_file(&path))
            .transpose()?
            .into_iter()
            .collect();
        settings.config_path = config.and_then(|path| path.canonicalize().ok());

        let project =
            sources::project_file(host).filter(|path| path.canonicalize().ok() != settings.config_path);
        if let Some(path) = project {
            let mut layer = sources::config_file(&path)?;
            let ignored = sources::restrict(&mut layer, &settings);
            if !ignored.is_empty() {
                let (path, ignored) = (path.display(), listed(ignored));
                settings
                    .warnings
                    .push(format!("{path} may not set {ignored}; pass it with --config if you trust it."));
            }
            settings.layers.insert(0, layer);
        }
        let environment = Layer { backends: backends::addresses_in(host).collect(), ..Layer::default() };
        let stronger = [Some(flags), config.map(sources::config_file).transpose()?, Some(environment)];
        settings.layers.splice(..0, stronger.into_iter().flatten());
        Ok(settings)
    }

    /// Reads no file, for the demo.
    pub(crate) fn from_flags(host: &Host, flags: Layer) -> Self {
        Self {
            host: host.clone(),
            layers: vec![flags],
            frozen: None,
            config_path: None,
            warnings: Vec::new(),
        }
    }

    /// Puts the choices that a run froze just below the flags.
    pub(crate) fn resuming(mut self, plan: Plan) -> Self {
        self.layers.insert(1, sources::frozen(&plan));
        self.frozen = Some(plan);
        self
    }

    pub(super) fn first<T>(&self, field: impl Fn(&Layer) -> Option<T>) -> Option<T> {
        self.layers.iter().find_map(field)
    }

    pub(crate) fn budget(&self) -> Usd {
        self.first(|layer| layer.budget).unwrap_or(DEFAULT_BUDGET)
    }

    pub(crate) fn runs_dir(&self) -> PathBuf {
        self.first(|layer| layer.runs_dir.clone()).unwrap_or_else(|| "runs".into())
    }

    pub(crate) fn plan(&self, brief: Brief, repo: RepoChoice<'_>) -> Result<Plan, ConfigError> {
        let seats =
            self.roles().map(|role| Ok((role, self.seat(role)?))).collect::<Result<_, ConfigError>>()?;
        Ok(Plan { repo: self.repo(repo)?, ..self.plan_with(brief, seats) })
    }

    /// The demo's plan, reading its bundled repository at `repo`.
    pub(crate) fn demo_plan(&self, repo: &Path) -> Plan {
        let seat = |role| Seat {
            price: Demo::price(),
            ..self.seat_for(role, Demo::NAME.into(), Demo::MODEL.into())
        };
        let brief = super::brief_from(Demo::BRIEF.into(), "Demo");
        Plan {
            repo: Some(repo.to_owned()),
            scripted: true,
            ..self.plan_with(brief, self.roles().map(|role| (role, seat(role))).collect())
        }
    }

    /// Connects to what `plan` names. This is where a missing key is found.
    pub(crate) fn resources(&self, plan: &Plan) -> Result<Resources, ConfigError> {
        let mut connections = BTreeMap::new();
        for seat in plan.seats.values() {
            if !connections.contains_key(&seat.backend) {
                connections.insert(seat.backend.clone(), self.backend(&seat.backend)?.connect()?);
            }
        }
        Ok(Resources { connections, repo: open_repo(plan)? })
    }

    pub(crate) fn demo_resources(plan: &Plan, demo: Demo) -> Result<Resources, ConfigError> {
        let connections = [(Demo::NAME.to_owned(), Connection::new(demo, 16))].into();
        Ok(Resources { connections, repo: open_repo(plan)? })
    }

    fn roles(&self) -> impl Iterator<Item = Role> {
        Role::all(self.first(|layer| layer.judges).map_or(DEFAULT_JUDGES, |judges| judges.0))
    }

    fn plan_with(&self, brief: Brief, seats: BTreeMap<Role, Seat>) -> Plan {
        let mandate = |side| {
            let bundled = match side {
                Side::A => include_str!("../../assets/prompts/mandate_a.md"),
                Side::B => include_str!("../../assets/prompts/mandate_b.md"),
            };
            let chosen =
                self.first(|layer| layer.for_seat(Role::Architect(side), |seat| seat.mandate.clone()));
            chosen.as_deref().unwrap_or(bundled).trim().to_owned()
        };
        let frozen = self.frozen.as_ref();
        Plan {
            repo: None,
            seats,
            rebuttal_policy: self
                .first(|layer| layer.roles.get(&RoleKey::Rebuttals)?.policy)
                .unwrap_or(Policy::Analysis),
            mandates: BySide::from_fn(mandate),
            topology: self.first(|layer| layer.topology).unwrap_or_default(),
            rubric: frozen.map_or_else(Rubric::default, |plan| plan.rubric.clone()),
            budget: self.budget(),
            pause: frozen.is_some_and(|plan| plan.pause),
            aliases: frozen.map_or_else(
                || Aliases::draw(&mut fastrand::Rng::new(), &brief.text),
                |plan| plan.aliases.clone(),
            ),
            config: self.config_path.clone(),
            scripted: false,
            brief,
        }
    }

    fn repo(&self, choice: RepoChoice<'_>) -> Result<Option<PathBuf>, ConfigError> {
        let RepoChoice::SettingsOr(fallback) = choice else { return Ok(None) };
        let layers = if self.frozen.is_some() { &self.layers[..1] } else { &self.layers };
        let Some(path) = layers.iter().find_map(|layer| layer.repo.as_deref()).or(fallback) else {
            return Ok(None);
        };
        let root = path.read_dir().and_then(|_| path.canonicalize());
        root.map(Some).map_err(|cause| unreadable_repo(path, &cause))
    }
}

fn open_repo(plan: &Plan) -> Result<Option<Arc<Repo>>, ConfigError> {
    plan.repo
        .as_deref()
        .map(|path| Repo::open(path).map(Arc::new).map_err(|cause| unreadable_repo(path, &cause)))
        .transpose()
}

fn unreadable_repo(path: &Path, cause: &std::io::Error) -> ConfigError {
    ConfigError::Invalid(format!(
        "cannot read the repository {}: {}; give a folder with --repo, or pass --no-repo",
        path.display(),
        cause.kind()
    ))
}
