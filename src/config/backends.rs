//! The built-in backends, and turning a backend's name into a connection.

use std::time::Duration;

use reqwest::Url;

use super::layer::{BackendLayer, Kind};
use super::{ConfigError, Settings};
use crate::agent::Connection;
use crate::backend::{Api, Endpoint, HttpBackend, Secret, Server};

struct Builtin {
    name: &'static str,
    kind: Kind,
    server: Option<Server>,
    base_url: &'static str,
    url_variable: &'static str,
    key_variable: &'static str,
    /// Costs nothing, needs no key, and takes one request at a time.
    local: bool,
}

const fn hosted(
    name: &'static str,
    kind: Kind,
    server: Option<Server>,
    base_url: &'static str,
    variables: [&'static str; 2],
) -> Builtin {
    Builtin {
        name,
        kind,
        server,
        base_url,
        url_variable: variables[0],
        key_variable: variables[1],
        local: false,
    }
}

const fn local(
    name: &'static str,
    kind: Kind,
    base_url: &'static str,
    variables: [&'static str; 2],
) -> Builtin {
    Builtin { local: true, ..hosted(name, kind, Some(Server::Local), base_url, variables) }
}

/// In the order in which a default is looked for.
const BUILTINS: [Builtin; 7] = [
    hosted(
        "anthropic",
        Kind::Anthropic,
        None,
        "https://api.anthropic.com",
        ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"],
    ),
    hosted("openai", Kind::Openai, None, "https://api.openai.com/v1", ["OPENAI_BASE_URL", "OPENAI_API_KEY"]),
    hosted(
        "openrouter",
        Kind::OpenaiCompatible,
        Some(Server::OpenRouter),
        "https://openrouter.ai/api/v1",
        ["OPENROUTER_BASE_URL", "OPENROUTER_API_KEY"],
    ),
    hosted(
        "gemini",
        Kind::OpenaiCompatible,
        Some(Server::Gemini),
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ["GEMINI_BASE_URL", "GEMINI_API_KEY"],
    ),
    local("ollama", Kind::Ollama, "http://127.0.0.1:11434", ["OLLAMA_HOST", "OLLAMA_API_KEY"]),
    local(
        "llama-cpp",
        Kind::OpenaiCompatible,
        "http://127.0.0.1:8080/v1",
        ["LLAMA_CPP_BASE_URL", "LLAMA_API_KEY"],
    ),
    local(
        "lm-studio",
        Kind::OpenaiCompatible,
        "http://127.0.0.1:1234/v1",
        ["LM_STUDIO_BASE_URL", "LM_API_TOKEN"],
    ),
];

const HOSTED_IDLE: Duration = Duration::from_secs(120);
/// A local server is silent while it loads a model and reads a long prompt.
const LOCAL_IDLE: Duration = Duration::from_secs(900);
const HOSTED_CALLS_AT_ONCE: u16 = 16;

/// A backend with every setting resolved.
pub(super) struct Definition {
    pub(super) endpoint: Endpoint,
    pub(super) free: bool,
    needs_key: bool,
    calls_at_once: u16,
}

impl Definition {
    pub(super) fn connect(self) -> Result<Connection, ConfigError> {
        let backend = self.endpoint.name.clone();
        if let (true, None, Some(variable)) =
            (self.needs_key, &self.endpoint.key, self.endpoint.key_env.clone())
        {
            return Err(ConfigError::MissingKey { backend, variable });
        }
        let http = HttpBackend::new(self.endpoint).map_err(|cause| {
            ConfigError::Invalid(format!(
                "cannot set up HTTPS for {backend}: {cause}; check the system's certificates"
            ))
        })?;
        Ok(Connection::new(http, self.calls_at_once.into()))
    }
}

impl Settings {
    /// The hosted backends whose key is set, then those that the user's config defines.
    pub(super) fn found_backends(&self) -> impl Iterator<Item = &str> {
        let hosted = BUILTINS.iter().filter(|builtin| !builtin.local).map(|builtin| builtin.name);
        let keyed = hosted.filter(|name| self.backend(name).is_ok_and(|found| found.endpoint.key.is_some()));
        keyed.chain(self.configured_backends())
    }

    fn configured_backends(&self) -> impl Iterator<Item = &str> {
        self.layers.iter().flat_map(|layer| layer.backends.keys()).map(String::as_str)
    }

    pub(super) fn backend(&self, name: &str) -> Result<Definition, ConfigError> {
        let builtin = BUILTINS.iter().find(|builtin| builtin.name == name);
        let tables: Vec<&BackendLayer> =
            self.layers.iter().filter_map(|layer| layer.backends.get(name)).collect();
        if builtin.is_none() && tables.is_empty() {
            let known: Vec<_> =
                BUILTINS.iter().map(|builtin| builtin.name).chain(self.configured_backends()).collect();
            return Err(ConfigError::UnknownBackend { name: name.into(), known: known.join(", ") });
        }
        let lacks = |key: &str| ConfigError::Invalid(format!("[backends.{name}] has no {key}; add one"));
        let kind = tables
            .iter()
            .find_map(|table| table.kind)
            .or(builtin.map(|builtin| builtin.kind))
            .ok_or_else(|| lacks("kind"))?;
        let address = tables
            .iter()
            .find_map(|table| table.base_url.as_deref())
            .or(builtin.map(|builtin| builtin.base_url));
        let base_url = base_url(address.ok_or_else(|| lacks("base_url"))?, kind).ok_or_else(|| {
            ConfigError::Invalid(format!(
                "the base URL of {name} is not valid; give one such as http://127.0.0.1:8080/v1"
            ))
        })?;

        let server =
            tables.iter().find_map(|table| table.server).or(builtin.and_then(|builtin| builtin.server));
        let api = match kind {
            Kind::Anthropic => Api::Messages,
            Kind::Openai => Api::Responses,
            Kind::OpenaiCompatible => Api::Chat(server.unwrap_or_else(|| Server::at(&base_url))),
            Kind::Ollama => Api::Ollama {
                context_window: tables
                    .iter()
                    .find_map(|table| table.context_window)
                    .map(|size| size.get().into()),
            },
        };
        let chosen_variable = tables.iter().find_map(|table| table.api_key_env.as_deref());
        let key_env = chosen_variable.or(builtin.map(|builtin| builtin.key_variable));
        if key_env.is_some_and(|name| !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
            return Err(ConfigError::Invalid(format!(
                "api_key_env of {name} must be the name of a variable, not the key itself"
            )));
        }

        let free = builtin.is_some_and(|builtin| builtin.local);
        let runs_locally = matches!(api, Api::Chat(Server::Local) | Api::Ollama { .. });
        let idle_timeout =
            tables.iter().find_map(|table| table.idle_timeout).or(self.first(|layer| layer.idle_timeout));
        let calls_at_once = tables.iter().find_map(|table| table.max_concurrent);
        Ok(Definition {
            endpoint: Endpoint {
                name: name.into(),
                api,
                base_url,
                key: key_env.and_then(|variable| self.host.variable(variable)).map(Secret::new),
                key_env: key_env.map(str::to_owned),
                idle_timeout: idle_timeout
                    .map_or(if runs_locally { LOCAL_IDLE } else { HOSTED_IDLE }, |seconds| seconds.0),
            },
            free,
            needs_key: chosen_variable.is_some() || !free,
            calls_at_once: calls_at_once
                .map_or(if runs_locally { 1 } else { HOSTED_CALLS_AT_ONCE }, u16::from),
        })
    }
}

/// The makers' variables for a backend's address, as a layer.
pub(super) fn addresses_in(host: &super::Host) -> impl Iterator<Item = (String, BackendLayer)> {
    BUILTINS.iter().filter_map(|builtin| {
        let base_url = Some(host.variable(builtin.url_variable)?.to_owned());
        Some((builtin.name.to_owned(), BackendLayer { base_url, ..BackendLayer::default() }))
    })
}

fn base_url(address: &str, kind: Kind) -> Option<Url> {
    if kind == Kind::Ollama && !address.contains("://") {
        // OLLAMA_HOST is usually a bare host, with or without a port.
        let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let address = address.replace("0.0.0.0", "127.0.0.1");
        return format!("http://{address}{}", if has_port { "" } else { ":11434" }).parse().ok();
    }
    address.parse().ok().filter(|url: &Url| matches!(url.scheme(), "http" | "https"))
}
