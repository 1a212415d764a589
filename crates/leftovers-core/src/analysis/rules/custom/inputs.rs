//! The variables that an expression sees.

use std::sync::Arc;

use cel_core::{CelType, Env, MapActivation, Value, ValueMap};
use serde_json::{Value as Json, json};

use crate::analysis::context::Context;
use crate::inventory::Lookup;
use crate::model::{ObjectKey, Record};

pub(super) fn declare(environment: Env) -> Env {
    let entries = CelType::list(CelType::map(CelType::String, CelType::String));
    environment
        .with_variable("object", CelType::map(CelType::String, CelType::Dyn))
        .with_variable("age", CelType::Duration)
        .with_variable("now", CelType::Timestamp)
        .with_variable("owners", entries.clone())
        .with_variable("users", entries)
}

pub(super) struct Inputs {
    pub(super) variables: MapActivation,
    /// Null unless the expression reads it.
    pub(super) object: Json,
    /// The length of the longest list or map among them, which bounds what a loop can cost.
    pub(super) longest_list: usize,
}

impl Inputs {
    pub(super) fn new(
        context: Context,
        record: &Record,
        is_read: impl Fn(&str) -> bool,
    ) -> Result<Self, String> {
        let mut inputs = Self { variables: MapActivation::new(), object: Json::Null, longest_list: 0 };
        let now = context.now();
        inputs.variables.insert("now", Value::timestamp(now.as_second(), 0));
        if let Some(created) = record.created {
            inputs.variables.insert("age", Value::duration(now.duration_since(created.time()).as_secs(), 0));
        }
        if is_read("object") {
            let object = record.body.as_ref().and_then(|body| serde_json::from_str(body).ok());
            let object = object.ok_or("its content was not read")?;
            inputs.bind("object", &object);
            inputs.object = object;
        }
        if is_read("users") {
            let users = context.users(record).map(|user| &user.record.key);
            let entry = |key: &ObjectKey| json!({"group": key.kind.group, "kind": key.kind.kind, "namespace": key.namespace, "name": key.name});
            inputs.bind("users", &users.map(entry).collect());
        }
        if is_read("owners") {
            let entries = context.owners(record).into_iter().map(|owner| {
                let state = match owner.lookup {
                    Lookup::Present(_) => "present",
                    Lookup::Absent(_) => "absent",
                    Lookup::Unknown(_) => "unknown",
                };
                let kind = owner.record().map(|found| found.key.kind.kind.as_str()).unwrap_or_default();
                let mark = owner.convention.as_deref().unwrap_or("ownerReference");
                json!({"name": owner.operator, "kind": kind, "mark": mark, "state": state})
            });
            inputs.bind("owners", &entries.collect());
        }
        Ok(inputs)
    }

    fn bind(&mut self, name: &str, json: &Json) {
        let value = self.convert(json);
        self.variables.insert(name, value);
    }

    fn convert(&mut self, json: &Json) -> Value {
        match json {
            Json::Null => Value::Null,
            Json::Bool(flag) => (*flag).into(),
            Json::Number(number) => {
                number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::Int)
            }
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => {
                self.longest_list = self.longest_list.max(items.len());
                Value::List(items.iter().map(|item| self.convert(item)).collect())
            }
            Json::Object(fields) => {
                self.longest_list = self.longest_list.max(fields.len());
                let entries = fields.iter().map(|(key, value)| (key.as_str().into(), self.convert(value)));
                Value::Map(Arc::new(ValueMap::from_entries(entries)))
            }
        }
    }
}
