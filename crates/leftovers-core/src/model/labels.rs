//! Labels, annotations, and the selectors that match them.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::Json;
use super::shared::shared_slice;

/// The labels or the annotations of an object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Labels(Arc<[(CompactString, CompactString)]>);

impl Labels {
    pub(crate) fn read(map: &Value) -> Self {
        map.fields().map(|(key, value)| (key, value.text())).collect()
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Labels {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        Self(shared_slice(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()))
    }
}

/// A label selector. The empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Selector(Box<[Requirement]>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Requirement {
    key: CompactString,
    /// `None` asks only that the key exists.
    values: Option<Vec<CompactString>>,
    negated: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is no label requirement; write key, !key, key=value, key!=value or key in (a,b)")]
pub struct InvalidSelector(String);

impl Selector {
    /// Matches the objects that have this label, whatever its value.
    pub fn having(key: &str) -> Self {
        Self([Requirement { key: key.into(), values: None, negated: false }].into())
    }

    /// A Service's selector: a plain map.
    pub(crate) fn from_map(map: &Value) -> Self {
        let equal = |(key, value): (&str, &Value)| Requirement {
            key: key.into(),
            values: Some(vec![value.text().into()]),
            negated: false,
        };
        Self(map.fields().map(equal).collect())
    }

    /// A selector with `matchLabels` and `matchExpressions`.
    pub(crate) fn from_object(selector: &Value) -> Self {
        let mut all = Self::from_map(&selector["matchLabels"]).0.into_vec();
        all.extend(selector["matchExpressions"].items().iter().map(|expression| {
            let operator = expression["operator"].text();
            Requirement {
                key: expression["key"].text().into(),
                values: matches!(operator, "In" | "NotIn").then(|| expression["values"].texts()),
                negated: matches!(operator, "NotIn" | "DoesNotExist"),
            }
        }));
        Self(all.into())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The labels that whatever it matches must have.
    pub(crate) fn required(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|requirement| match requirement.values.as_deref() {
            Some([value]) if !requirement.negated => Some((requirement.key.as_str(), value.as_str())),
            _ => None,
        })
    }

    /// The key, and a value if it asks for one, of the first requirement that none of `labels` meets.
    pub(crate) fn first_unmet(&self, labels: &BTreeSet<(&str, &str)>) -> Option<(&str, Option<&str>)> {
        let is_met = |wanted: &Requirement| {
            labels.iter().any(|(key, value)| wanted.key == key && wanted.allows(value))
        };
        let unmet = self.0.iter().find(|requirement| !requirement.negated && !is_met(requirement))?;
        Some((&unmet.key, unmet.values.iter().flatten().next().map(CompactString::as_str)))
    }

    pub(crate) fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| {
            labels.get(&requirement.key).is_some_and(|value| requirement.allows(value)) != requirement.negated
        })
    }
}

impl FromStr for Selector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut in_set = false;
        let between_requirements = move |c| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        };
        text.split(between_requirements)
            .map(|part| Requirement::parse(part.trim()).ok_or_else(|| InvalidSelector(part.to_owned())))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl TryFrom<String> for Selector {
    type Error = InvalidSelector;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Selector> for String {
    fn from(selector: Selector) -> Self {
        let spell = |Requirement { key, values, negated }: &Requirement| match (values.as_deref(), negated) {
            (None, false) => key.to_string(),
            (None, true) => format!("!{key}"),
            (Some([value]), false) => format!("{key}={value}"),
            (Some(values), false) => format!("{key} in ({})", values.join(",")),
            (Some(values), true) => format!("{key} notin ({})", values.join(",")),
        };
        selector.0.iter().map(spell).collect::<Vec<_>>().join(",")
    }
}

impl Requirement {
    /// Leaving negation aside.
    fn allows(&self, value: &str) -> bool {
        self.values.as_ref().is_none_or(|all| all.iter().any(|listed| listed == value))
    }

    fn parse(text: &str) -> Option<Self> {
        let (key, values, negated) = if let Some((head, set)) = text.split_once('(') {
            let (key, operator) = head.trim_end().rsplit_once(' ')?;
            let negated = ["in", "notin"].iter().position(|known| *known == operator)? == 1;
            (key, Some(set.strip_suffix(')')?.split(',').collect()), negated)
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, Some(vec![value]), true)
        } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
            (key, Some(vec![value]), false)
        } else {
            (text.strip_prefix('!').unwrap_or(text), None, text.starts_with('!'))
        };
        let word = |text: &str| {
            let legal = text.trim().chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
            legal.then(|| CompactString::from(text.trim()))
        };
        let values = match values {
            Some(values) => Some(values.into_iter().map(word).collect::<Option<_>>()?),
            None => None,
        };
        Some(Self { key: word(key).filter(|key| !key.is_empty())?, values, negated })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_read_as_in_kubectl() {
        let labels: Labels = [("app", "web"), ("tier", "")].into_iter().collect();
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in ["app", "app==web,tier=", "app in (db, web), !env", "env!=prod", "env notin (prod)"] {
            assert!(matches(text), "{text}");
        }
        for text in ["env", "!app", "app=db", "app!=web", "app notin (web,db)", "app=web,env"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn a_selector_reads_back_as_it_is_written() {
        let selector: Selector = "a,!b,c=,d!=x,e in (x, y),f notin (x,y)".parse().unwrap();
        assert_eq!(String::from(selector.clone()).parse::<Selector>().unwrap(), selector);
    }

    #[test]
    fn a_malformed_selector_is_refused_rather_than_matching_everything() {
        for text in ["", "app=web,", "app in web", "app in (web", "=web", "app is (web)", "a=b=c"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
