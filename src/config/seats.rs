//! Resolving who sits in each seat, at what price and under which cap.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::backends::Definition;
use super::layer::{Layer, RoleKey};
use super::{ConfigError, Settings};
use crate::budget::{Price, PriceTable, Usd};
use crate::review::{Policy, Role, Side};
use crate::run::{Cap, Hold, Seat};

const REBUTTAL_CAP: Usd = Usd::cents(8);

fn default_cap(role: Role) -> Usd {
    Usd::cents(match role {
        Role::Architect(_) => 40,
        Role::Critic | Role::Economist => 12,
        Role::Judge(_) => 15,
    })
}

fn default_policy(role: Role) -> Policy {
    match role {
        Role::Architect(_) => Policy::Agentic,
        Role::Critic | Role::Economist => Policy::Analysis,
        Role::Judge(_) => Policy::Strict,
    }
}

impl Settings {
    pub(super) fn seat(&self, role: Role) -> Result<Seat, ConfigError> {
        let model =
            self.first(|layer| layer.for_seat(role, |seat| seat.model.clone()).or(layer.model.clone()));
        let backend = match self
            .first(|layer| layer.for_seat(role, |seat| seat.backend.clone()).or(layer.backend.clone()))
        {
            Some(backend) => backend,
            None => self.default_backend(model.as_deref())?,
        };
        let definition = self.backend(&backend)?;
        let Some(model) = model.filter(|model| !model.trim().is_empty()) else {
            return Err(ConfigError::NoModel { role, example: example_model(&backend), backend });
        };
        Ok(Seat {
            price: self.price(&model, &definition)?,
            counts_tokens: definition.endpoint.api.counts_tokens(),
            ..self.seat_for(role, backend, model)
        })
    }

    /// A seat with the caps and policy that the settings give, and as yet no price.
    pub(super) fn seat_for(&self, role: Role, backend: String, model: String) -> Seat {
        let frozen =
            self.frozen.as_ref().map(|plan| plan.seats.get(&role).unwrap_or(plan.seat(Role::Judge(1))));
        Seat {
            backend,
            model,
            price: Price::default(),
            counts_tokens: true,
            hold: Hold::Hard,
            policy: self
                .first(|layer| layer.for_seat(role, |seat| seat.policy))
                .unwrap_or(default_policy(role)),
            effort: self
                .first(|layer| layer.for_seat(role, |seat| seat.effort).or(layer.effort))
                .unwrap_or_default(),
            cap: self.cap(
                |layer| layer.for_seat(role, |seat| seat.cap),
                frozen.map(|seat| seat.cap),
                default_cap(role),
            ),
            rebuttal_cap: self.cap(rebuttal_cap, frozen.map(|seat| seat.rebuttal_cap), REBUTTAL_CAP),
        }
    }

    /// On resume only a flag changes a cap.
    fn cap(&self, field: impl Fn(&Layer) -> Option<Usd>, frozen: Option<Cap>, default: Usd) -> Cap {
        let chosen = if frozen.is_some() { self.layers.first().and_then(field) } else { self.first(field) };
        chosen.map(|usd| Cap { usd, chosen: true }).or(frozen).unwrap_or(Cap { usd: default, chosen: false })
    }

    /// The lowest cap among the calls that `key` names.
    pub(super) fn lowest_cap(&self, key: RoleKey) -> Usd {
        let roles: Vec<Role> = match key {
            RoleKey::Rebuttals => return self.first(rebuttal_cap).unwrap_or(REBUTTAL_CAP),
            RoleKey::Architects => Side::BOTH.map(Role::Architect).into(),
            RoleKey::Judges => (1..=Role::MAX_JUDGES).map(Role::Judge).collect(),
            RoleKey::Seat(role) => vec![role],
        };
        let cap =
            |role| self.first(|layer| layer.for_seat(role, |seat| seat.cap)).unwrap_or(default_cap(role));
        roles.into_iter().map(cap).min().unwrap_or_default()
    }

    /// The first backend found, unless the model's own maker is among them.
    fn default_backend(&self, model: Option<&str>) -> Result<String, ConfigError> {
        let maker = model.and_then(|model| {
            let listing = PriceTable::bundled().find(model)?;
            Some(if model.contains('/') { "openrouter" } else { listing.backend.as_str() })
        });
        let found =
            self.found_backends().find(|found| Some(*found) == maker).or(self.found_backends().next());
        found.map(str::to_owned).ok_or(ConfigError::NoBackend)
    }

    fn price(&self, model: &str, backend: &Definition) -> Result<Price, ConfigError> {
        if backend.free {
            return Ok(Price::default());
        }
        if let Some(price) = self.first(|layer| layer.prices.get(model).copied()) {
            let writes_cost_extra = backend.endpoint.api.counts_tokens();
            return Ok(if writes_cost_extra { price.charging_for_cache_writes() } else { price });
        }
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let listing = PriceTable::bundled().find(model).ok_or_else(|| ConfigError::Unpriced(model.into()))?;
        Ok(listing.price_on(today))
    }
}

fn rebuttal_cap(layer: &Layer) -> Option<Usd> {
    layer.roles.get(&RoleKey::Rebuttals)?.cap
}

fn example_model(backend: &str) -> String {
    let mut ids = PriceTable::bundled()
        .models
        .iter()
        .flat_map(|listing| listing.ids.iter().map(move |id| (listing, id)));
    let example =
        ids.find(
            |(listing, id)| {
                if backend == "openrouter" { id.contains('/') } else { listing.backend == backend }
            },
        );
    example.map_or_else(
        || " with the name of one that it serves".into(),
        |(_, id)| format!(", for example --model {id}"),
    )
}
