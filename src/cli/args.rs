//! The command line.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, Parser, Subcommand};

use crate::budget::Usd;
use crate::config::{ConfigError, Host, Judges, Layer, RoleKey, Settings};
use crate::review::{Attack, FindingId, Intervention, Policy, Role, Severity, Side, Topology};

/// Architecture reviews by AI roles, under a USD cap that holds.
///
/// Two architects propose, a critic and an economist attack, you edit or veto their findings, the
/// roles rebut, and blind judges score a rubric. Try `archmesh-tui demo`, which needs no key.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = EXIT_CODES)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Option<Command>,
    /// The design document to review in the cockpit
    pub(super) brief: Option<PathBuf>,
    #[command(flatten)]
    pub(super) review: ReviewArgs,
    /// A file of variables to trust, keys included
    #[arg(long, global = true, value_name = "FILE", help_heading = "Environment")]
    pub(super) env_file: Option<PathBuf>,
}

const EXIT_CODES: &str =
    "Exit codes: 0 a decision was written, 1 failure or no verdict, 2 bad input, 3 paused, 130 interrupted.";

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run a review without the cockpit: progress on stderr, the decision and the bill on stdout
    Run {
        /// The design document, or - for standard input
        brief: PathBuf,
        #[command(flatten)]
        review: ReviewArgs,
    },
    /// Watch a scripted review. It needs no key and no network
    Demo(DemoArgs),
    /// Go on with a run that was paused, was stopped or reached no verdict
    Resume(ResumeArgs),
    /// Find the backends on this machine and choose models, then save the choice or run it
    Init {
        /// The design document, if you may want to run at once
        brief: Option<PathBuf>,
        /// Where to save [default: your own config file]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        review: ReviewArgs,
    },
    /// List each backend's models, with their prices
    Models(ModelsArgs),
    /// Show each effective setting with its source, and each backend's state
    Config(PlanArgs),
}

#[derive(Args)]
pub(super) struct ModelsArgs {
    /// Only this backend
    pub(super) backend: Option<String>,
    /// Download today's prices first
    #[arg(long)]
    pub(super) refresh: bool,
    /// Where to download them from, in the format of genai-prices
    #[arg(
        long,
        value_name = "URL",
        requires = "refresh",
        default_value = "https://genai-prices.pydantic.dev/v1/prices"
    )]
    pub(super) prices_url: reqwest::Url,
    /// A TOML or JSON file of settings
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct ReviewArgs {
    /// Show the seats and the most that the run can cost, and call nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    #[command(flatten)]
    pub(super) flow: FlowArgs,
    #[command(flatten)]
    pub(super) plan: PlanArgs,
}

#[derive(Args, Clone, Copy, Default)]
pub(super) struct FlowArgs {
    /// Skip the cockpit's preflight screen
    #[arg(long, short)]
    pub(super) yes: bool,
    /// Pause after Round 1 even without the cockpit
    #[arg(long, conflicts_with = "no_pause")]
    pub(super) interactive: bool,
    /// Do not pause after Round 1
    #[arg(long)]
    pub(super) no_pause: bool,
    /// Print the run's events on stdout, one JSON object a line
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(Args, Default)]
pub(super) struct DemoArgs {
    #[command(flatten)]
    pub(super) flow: FlowArgs,
    /// Where to put the run's folder [default: runs]
    #[arg(long, value_name = "DIR")]
    pub(super) runs_dir: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct ResumeArgs {
    /// The run's folder, the start of its name, or `last`
    pub(super) run: PathBuf,
    /// Keep a finding from every later role
    #[arg(long, value_name = "ID")]
    veto: Vec<FindingId>,
    /// Replace a finding's text
    #[arg(long, value_name = "ID=TEXT", value_parser = pair::<FindingId, String>)]
    edit: Vec<(FindingId, String)>,
    /// Add a finding against proposal a or b
    #[arg(long, value_name = "a=TEXT", value_parser = pair::<Target, String>)]
    add: Vec<(Target, String)>,
    #[command(flatten)]
    pub(super) flow: FlowArgs,
    #[command(flatten)]
    pub(super) plan: PlanArgs,
}

impl ResumeArgs {
    pub(super) fn interventions(&self) -> Vec<Intervention> {
        let vetoes = self.veto.iter().map(|&finding| Intervention::Veto { finding });
        let edits = self
            .edit
            .iter()
            .map(|(finding, text)| Intervention::Edit { finding: *finding, wording: text.as_str().into() });
        let additions = self.add.iter().map(|(Target(target), text)| Intervention::Add {
            attack: Attack { target: *target, wording: text.as_str().into(), severity: Severity::Major },
        });
        vetoes.chain(edits).chain(additions).collect()
    }
}

#[derive(Clone, Copy)]
struct Target(Side);

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named =
            |side: &Side| side.to_string().eq_ignore_ascii_case(text.trim_start_matches("architect_"));
        Side::BOTH.into_iter().find(named).map(Self).ok_or("expected a or b before the =")
    }
}

fn pair<K: FromStr<Err: ToString>, V: FromStr<Err: ToString>>(text: &str) -> Result<(K, V), String> {
    let (key, value) = text.split_once('=').ok_or("expected an = between its two parts")?;
    Ok((
        key.parse().map_err(|error: K::Err| error.to_string())?,
        value.parse().map_err(|error: V::Err| error.to_string())?,
    ))
}

const SEATS: &str = "Each seat";

#[derive(Args)]
#[command(next_help_heading = "The review")]
pub(super) struct PlanArgs {
    /// The backend of every role [default: the first one found]
    #[arg(long, value_name = "NAME")]
    pub(super) backend: Option<String>,
    /// The model of every role
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// The most that the run may ever spend [default: 3]
    #[arg(long, value_name = "USD", allow_negative_numbers = true)]
    budget: Option<Usd>,
    /// The cap per call for architect, critic, economist, rebuttal, judge or one seat
    #[arg(long, value_name = "ROLE=USD", value_parser = pair::<RoleKey, Usd>)]
    cap: Vec<(RoleKey, Usd)>,
    /// Raise the default caps to what this brief and these models need, within the budget
    #[arg(long)]
    pub(super) fit_caps: bool,
    /// Who rebuts whom [default: tournament]
    #[arg(long)]
    topology: Option<Topology>,
    /// How many judges, from 1 to 9 [default: 3]
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    judges: Option<Judges>,
    /// The repository that the architects may read [default: the git repository you are in]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Let no role read any file
    #[arg(long, conflicts_with = "repo")]
    pub(super) no_repo: bool,
    /// A TOML or JSON file of settings
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// A folder of expertise for the roles, such as critic.md
    #[arg(long, value_name = "DIR")]
    skills_dir: Option<PathBuf>,
    /// A JSON list of MCP servers whose tools the roles may call
    #[arg(long, value_name = "FILE")]
    connectors: Option<PathBuf>,
    /// Where run folders go [default: runs]
    #[arg(long, value_name = "DIR")]
    runs_dir: Option<PathBuf>,

    /// Architect A's backend
    #[arg(long, value_name = "BACKEND", help_heading = SEATS)]
    architect_a: Option<String>,
    /// Architect B's backend
    #[arg(long, value_name = "BACKEND", help_heading = SEATS)]
    architect_b: Option<String>,
    /// The critic's backend
    #[arg(long, value_name = "BACKEND", help_heading = SEATS)]
    critic: Option<String>,
    /// The economist's backend
    #[arg(long, value_name = "BACKEND", help_heading = SEATS)]
    economist: Option<String>,
    /// The judges' backend
    #[arg(long, value_name = "BACKEND", help_heading = SEATS)]
    judge: Option<String>,
    /// Architect A's model
    #[arg(long, value_name = "ID", help_heading = SEATS)]
    model_architect_a: Option<String>,
    /// Architect B's model
    #[arg(long, value_name = "ID", help_heading = SEATS)]
    model_architect_b: Option<String>,
    /// The critic's model
    #[arg(long, value_name = "ID", help_heading = SEATS)]
    model_critic: Option<String>,
    /// The economist's model
    #[arg(long, value_name = "ID", help_heading = SEATS)]
    model_economist: Option<String>,
    /// The judges' model
    #[arg(long, value_name = "ID", help_heading = SEATS)]
    model_judge: Option<String>,
    /// What Architect A may touch [default: agentic]
    #[arg(long, value_name = "POLICY", help_heading = SEATS)]
    policy_architect_a: Option<Policy>,
    /// What Architect B may touch [default: agentic]
    #[arg(long, value_name = "POLICY", help_heading = SEATS, hide_possible_values = true)]
    policy_architect_b: Option<Policy>,
    /// What the critic may touch [default: analysis]
    #[arg(long, value_name = "POLICY", help_heading = SEATS, hide_possible_values = true)]
    policy_critic: Option<Policy>,
    /// What the economist may touch [default: analysis]
    #[arg(long, value_name = "POLICY", help_heading = SEATS, hide_possible_values = true)]
    policy_economist: Option<Policy>,
    /// What the judges may touch [default: strict]
    #[arg(long, value_name = "POLICY", help_heading = SEATS, hide_possible_values = true)]
    policy_judge: Option<Policy>,
}

impl PlanArgs {
    pub(super) fn settings(&self, host: &Host) -> Result<Settings, ConfigError> {
        Settings::load(host, self.layer(), self.config.as_deref())
    }

    pub(super) fn layer(&self) -> Layer {
        let mut layer = Layer {
            backend: self.backend.clone(),
            model: self.model.clone(),
            budget: self.budget,
            topology: self.topology,
            judges: self.judges,
            repo: self.repo.clone(),
            runs_dir: self.runs_dir.clone(),
            skills_dir: self.skills_dir.clone(),
            connectors: self.connectors.clone(),
            ..Layer::default()
        };
        let architect = |side| RoleKey::Seat(Role::Architect(side));
        for (key, backend, model, policy) in [
            (architect(Side::A), &self.architect_a, &self.model_architect_a, self.policy_architect_a),
            (architect(Side::B), &self.architect_b, &self.model_architect_b, self.policy_architect_b),
            (RoleKey::Seat(Role::Critic), &self.critic, &self.model_critic, self.policy_critic),
            (RoleKey::Seat(Role::Economist), &self.economist, &self.model_economist, self.policy_economist),
            (RoleKey::Judges, &self.judge, &self.model_judge, self.policy_judge),
        ] {
            let role = layer.role_mut(key);
            (role.backend, role.model, role.policy) = (backend.clone(), model.clone(), policy);
        }
        for &(key, usd) in &self.cap {
            layer.role_mut(key).cap = Some(usd);
        }
        layer
    }
}
