//! The schema of a model's answer. One definition gives both the JSON schema that is sent to the
//! provider and the check that the reply must pass.
//!
//! Schemas use only what every provider accepts: all fields are required, and no others are allowed.

use serde_json::{Map, Value, json};

use crate::text::ReplyText;

#[derive(Clone, Debug)]
pub(crate) enum AnswerSchema {
    /// A string. The number is the most characters that a local server may write.
    Text(u32),
    /// One of these strings.
    Choice(Vec<String>),
    /// The id of something in the prompt, such as a finding. An unknown id passes the check, and the
    /// caller flags it. Only a local server is given the list of valid ids.
    Reference(Vec<String>),
    /// A number from 0 to 10.
    Score,
    /// An amount in whole dollars.
    Dollars,
    /// Any number, such as a quantity or a unit price.
    Number,
    /// A line number in a file, or the number of an item in a list.
    Line,
    /// An array: the schema of an item, the fewest items that are valid, and the most that a local
    /// server may write. A list whose most is 0 is never read. It is there so that several calls
    /// have the same schema, which lets them share a provider's cache.
    List(Box<AnswerSchema>, usize, usize),
    Object(Vec<(String, AnswerSchema)>),
    /// A field that is asked for, though an answer without it is still valid.
    Optional(Box<AnswerSchema>),
    /// A field that is not asked for, but is read if it is there. Models that callers seat themselves
    /// may answer in the shape that an earlier release asked for.
    Unasked(Box<AnswerSchema>),
}

/// Why a model's reply is not a valid answer. The model is sent this text and asked for a repair.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AnswerError {
    #[error("there is no JSON object in it")]
    NoJson,
    #[error("it is not valid JSON: {0}")]
    InvalidJson(#[source] serde_json::Error),
    #[error("`{path}` is missing")]
    MissingField { path: String },
    #[error("`{path}` must be {expected}")]
    WrongValue { path: String, expected: String },
    #[error("it has more than {most} {items}")]
    TooMany { most: usize, items: &'static str },
    /// It fits the schema, but not the Rust type that stores it.
    #[error(transparent)]
    WrongType(#[from] serde_json::Error),
}

impl AnswerSchema {
    pub(crate) fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(fields.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect())
    }

    pub(crate) fn choice(options: impl IntoIterator<Item = impl ToString>) -> Self {
        Self::Choice(options.into_iter().map(|option| option.to_string()).collect())
    }

    pub(crate) fn list(self, fewest: usize, most: usize) -> Self {
        Self::List(Box::new(self), fewest, most)
    }

    pub(crate) fn optional(self) -> Self {
        Self::Optional(Box::new(self))
    }

    pub(crate) fn unasked(self) -> Self {
        Self::Unasked(Box::new(self))
    }

    /// The JSON schema for hosted providers. It has no bounds on lengths or numbers, since they refuse
    /// those, and no list of ids, since their cache needs the same schema in every call.
    pub(crate) fn to_json(&self) -> Value {
        match self {
            Self::Text(_) | Self::Reference(_) => json!({"type": "string"}),
            Self::Choice(options) => json!({"type": "string", "enum": options}),
            Self::Score | Self::Dollars | Self::Line => json!({"type": "integer"}),
            Self::Number => json!({"type": "number"}),
            Self::Optional(field) | Self::Unasked(field) => field.to_json(),
            Self::List(item, fewest, _) => {
                json!({"type": "array", "items": item.to_json(), "minItems": fewest})
            }
            Self::Object(fields) => {
                object_schema(fields.iter().filter(is_asked).map(|(name, schema)| (name, schema.to_json())))
            }
        }
    }

    /// The JSON schema for local servers. It has bounds, since a small model writes until one stops it.
    pub(crate) fn to_bounded_json(&self) -> Value {
        match self {
            Self::Text(most) => json!({"type": "string", "maxLength": most}),
            Self::Choice(options) | Self::Reference(options) => json!({"type": "string", "enum": options}),
            Self::Score => json!({"type": "integer", "minimum": 0, "maximum": 10}),
            Self::Dollars | Self::Line => json!({"type": "integer", "minimum": 0, "maximum": 9_999_999}),
            Self::Number => json!({"type": "number"}),
            Self::Optional(field) | Self::Unasked(field) => field.to_bounded_json(),
            Self::List(item, fewest, most) => {
                json!({"type": "array", "items": item.to_bounded_json(), "minItems": fewest, "maxItems": most})
            }
            Self::Object(fields) => object_schema(
                fields_in_use(fields).filter(is_asked).map(|(name, schema)| (name, schema.to_bounded_json())),
            ),
        }
    }

    /// Finds the answer in a model's `raw` reply, and passes it through [`Self::normalize`]. Of several
    /// objects, the answer is the longest valid one, since the others are likely to be examples. If none
    /// is valid, the error is that of the longest.
    pub(crate) fn read(&self, raw: &str, rewrite: &dyn Fn(&str) -> String) -> Result<Value, AnswerError> {
        let mut objects = ReplyText::parse(raw).objects;
        objects.sort_by_key(|object| object.bytes.len());
        let mut answers = objects.into_iter().rev().map(|object| {
            let value = object.value.map_err(AnswerError::InvalidJson)?;
            // Some models wrap their answer in a field, such as the schema's name.
            let wrapped = value
                .as_object()
                .filter(|fields| fields.len() == 1)
                .and_then(|fields| fields.values().next());
            self.normalize(&value, rewrite)
                .or_else(|error| wrapped.and_then(|inner| self.normalize(inner, rewrite).ok()).ok_or(error))
        });
        let longest = answers.next().ok_or(AnswerError::NoJson)?;
        // An object beside a longer one that is cut off or broken is a draft of it, or a part.
        if matches!(longest, Err(AnswerError::InvalidJson(_))) {
            return longest;
        }
        longest.or_else(|error| answers.find_map(Result::ok).ok_or(error))
    }

    fn is_unused_list(&self) -> bool {
        match self {
            Self::Optional(field) | Self::Unasked(field) => field.is_unused_list(),
            _ => matches!(self, Self::List(_, _, 0)),
        }
    }

    /// Checks `value` against the schema. The result has no extra fields, its choices are spelt as in
    /// the schema, and each of its texts has been passed through `rewrite`.
    fn normalize(&self, value: &Value, rewrite: &dyn Fn(&str) -> String) -> Result<Value, AnswerError> {
        self.normalize_at("answer", value, rewrite)
    }

    fn normalize_at(
        &self,
        path: &str,
        value: &Value,
        rewrite: &dyn Fn(&str) -> String,
    ) -> Result<Value, AnswerError> {
        let must_be =
            |expected: &str| AnswerError::WrongValue { path: path.into(), expected: expected.into() };
        match self {
            Self::Text(_) => {
                value.as_str().map(|text| rewrite(text).into()).ok_or_else(|| must_be("a string"))
            }
            Self::Reference(_) => {
                value.as_str().map(|id| id.trim().to_uppercase().into()).ok_or_else(|| must_be("a string"))
            }
            Self::Choice(options) => value
                .as_str()
                .and_then(|text| options.iter().find(|option| option.eq_ignore_ascii_case(text.trim())))
                .map(|option| option.as_str().into())
                .ok_or_else(|| must_be(&format!("one of {}", options.join(", ")))),
            Self::Score => match value.as_f64() {
                Some(score) if (0.0..=10.0).contains(&score) => Ok(value.clone()),
                _ => Err(must_be("a number from 0 to 10")),
            },
            Self::Optional(field) | Self::Unasked(field) => field.normalize_at(path, value, rewrite),
            Self::Dollars | Self::Number => {
                value.is_number().then(|| value.clone()).ok_or_else(|| must_be("a number"))
            }
            // A bad line number is not worth a paid repair: the check of the citation flags it.
            Self::Line => Ok(value.as_u64().unwrap_or(0).min(u32::MAX.into()).into()),
            Self::List(item, fewest, _) => {
                let items = value.as_array().ok_or_else(|| must_be("an array"))?;
                if items.len() < *fewest {
                    return Err(must_be("an array that is not empty"));
                }
                let normalized = items.iter().enumerate();
                normalized
                    .map(|(index, value)| item.normalize_at(&format!("{path}[{index}]"), value, rewrite))
                    .collect()
            }
            Self::Object(fields) => {
                let object = value.as_object().ok_or_else(|| must_be("an object"))?;
                let is_left_out = |(name, schema): &(String, Self)| {
                    matches!(schema, Self::Optional(_) | Self::Unasked(_)) && value[name].is_null()
                };
                let normalized =
                    fields_in_use(fields).filter(|field| !is_left_out(field)).map(|(name, schema)| {
                        let path = format!("{path}.{name}");
                        let value = object
                            .get(name)
                            .ok_or_else(|| AnswerError::MissingField { path: path.clone() })?;
                        Ok((name.clone(), schema.normalize_at(&path, value, rewrite)?))
                    });
                let normalized = normalized.collect::<Result<Map<_, _>, AnswerError>>()?;
                // Otherwise any object at all would pass for one whose every field is optional.
                match fields_in_use(fields).next() {
                    Some((name, _)) if normalized.is_empty() => {
                        Err(AnswerError::MissingField { path: format!("{path}.{name}") })
                    }
                    _ => Ok(normalized.into()),
                }
            }
        }
    }
}

fn fields_in_use(fields: &[(String, AnswerSchema)]) -> impl Iterator<Item = &(String, AnswerSchema)> {
    fields.iter().filter(|(_, schema)| !schema.is_unused_list())
}

fn is_asked((_, schema): &&(String, AnswerSchema)) -> bool {
    !matches!(schema, AnswerSchema::Unasked(_))
}

/// It moves the fields in, because `json!` would copy them again at each level of nesting.
fn object_schema<'a>(fields: impl Iterator<Item = (&'a String, Value)>) -> Value {
    let properties: Map<_, _> = fields.map(|(name, schema)| (name.clone(), schema)).collect();
    let required = properties.keys().cloned().collect();
    Value::from_iter([
        ("type", "object".into()),
        ("properties", Value::Object(properties)),
        ("required", required),
        ("additionalProperties", false.into()),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema() -> AnswerSchema {
        let item = AnswerSchema::object([
            ("level", AnswerSchema::choice(["major", "minor"])),
            ("score", AnswerSchema::Score),
        ]);
        AnswerSchema::object([("note", AnswerSchema::Text(80)), ("items", item.list(1, 4))])
    }

    #[test]
    fn only_local_servers_get_bounds() {
        let (hosted, local) = (schema().to_json().to_string(), schema().to_bounded_json().to_string());
        for bound in ["maxLength", "maxItems", "maximum"] {
            assert!(local.contains(bound) && !hosted.contains(bound), "{bound}");
        }
    }

    #[test]
    fn a_choice_in_another_case_and_an_extra_field_are_accepted() {
        let answer = json!({"note": "a", "winner": "B", "items": [{"level": "Major", "score": 7.5}]});
        assert_eq!(
            schema().normalize(&answer, &str::to_uppercase).unwrap(),
            json!({"note": "A", "items": [{"level": "major", "score": 7.5}]})
        );
    }

    #[test]
    fn an_error_names_the_path_of_the_bad_value() {
        let error_of = |answer| schema().normalize(&answer, &str::to_owned).unwrap_err().to_string();
        assert_eq!(error_of(json!({"items": []})), "`answer.note` is missing");
        assert_eq!(
            error_of(json!({"note": "", "items": [{"level": "minor", "score": 11}]})),
            "`answer.items[0].score` must be a number from 0 to 10"
        );
    }
}
