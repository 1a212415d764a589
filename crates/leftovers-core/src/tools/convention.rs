//! How a tool says, in labels and annotations, who owns an object.

use super::tool::Tool;
use crate::model::Record;
use crate::model::kinds::GroupKind;

// The forms that most marks have.
pub(super) const NAME: &[&str] = &["{name}"];
pub(super) const NAMESPACE: &[&str] = &["{namespace}"];
pub(super) const KIND: &[&str] = &["{kind}"];
pub(super) const ANYTHING: &[&str] = &["{_}"];

#[derive(Clone, Debug)]
pub(crate) struct Convention {
    pub(crate) name: String,
    pub(crate) marks: Vec<Mark>,
    /// The owner's kind, so far as the marks do not give `{kind}` or `{group}`.
    pub(crate) kind: GroupKind,
    pub(crate) lookup_by: OwnerLookup,
    /// When a missing owner proves nothing, and why.
    pub(crate) no_proof: Vec<(NoProof, String)>,
    /// The owner may live in another cluster.
    pub(crate) remote: bool,
    /// The owner stands for a whole installation, rather than for the controller of this one object.
    pub(crate) is_deploy_tool: bool,
    /// Set if the marks tell one installation from another.
    pub(crate) tool: Option<Tool>,
    pub(crate) weight: Weight,
}

/// Where to look for the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OwnerLookup {
    /// The object of that kind and name; in any namespace if the marks name none.
    Named,
    /// A ClusterServiceVersion or its successor.
    Olm,
    /// A ClusterServiceVersion or Subscription that carries the same label.
    OlmPackage,
    HelmRelease,
    /// A StatefulSet, Deployment or DaemonSet.
    Application,
    /// By UID, or else by name among the kinds of a family of API groups.
    Instance,
    KappApp,
    ApplySetParent,
    /// The marks show that something manages the object, but not what.
    Nowhere,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum NoProof {
    Always,
    IfKindIsNotServed,
    IfNamed(&'static str),
    IfNoNamespaceIsNamed,
    UnlessNamespaceIsGone,
    IfConfigMapOrSecret,
    IfReleaseHasNamesake,
}

impl NoProof {
    /// Tells the doubts of one convention apart, whatever their wording.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Always => "always",
            Self::IfConfigMapOrSecret => "config",
            Self::IfReleaseHasNamesake => "namesake",
            Self::IfKindIsNotServed => "kind-not-served",
            Self::IfNamed(name) => name,
            Self::IfNoNamespaceIsNamed => "no-namespace",
            Self::UnlessNamespaceIsGone => "namespace-remains",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Weight {
    Full,
    /// Others set the same mark, so an owner that exists counts, and an absent one is no evidence.
    OnlyIfAlive,
    /// An absent owner is ignored where this other convention applies.
    YieldsTo(&'static str),
}

/// A label or annotation, with the forms that its value takes, such as `{namespace}/{name}`.
#[derive(Clone, Debug)]
pub(crate) struct Mark {
    location: MarkLocation,
    key: String,
    forms: Vec<String>,
    need: Need,
}

#[derive(Clone, Copy, Debug)]
enum MarkLocation {
    Label,
    Annotation,
    /// The key is a prefix, and the forms apply to the rest of a label's key.
    LabelKey,
    /// The key is the prefix of any label or annotation.
    Domain,
}

#[derive(Clone, Copy, Debug)]
enum Need {
    Required,
    Optional,
    Forbidden,
}

/// The owner that one object's marks name.
#[derive(Debug)]
pub(crate) struct OwnerMark<'a> {
    pub(crate) kind: GroupKind,
    pub(crate) namespace: Option<&'a str>,
    pub(crate) name: &'a str,
    pub(crate) uid: Option<&'a str>,
}

/// `(placeholder, value)`
type Captures<'a> = Vec<(&'a str, &'a str)>;

impl Convention {
    pub(crate) fn new(name: &str, kind: &str, lookup_by: OwnerLookup, marks: impl Into<Vec<Mark>>) -> Self {
        Self {
            name: name.to_owned(),
            marks: marks.into(),
            kind: GroupKind::parse(kind),
            lookup_by,
            no_proof: Vec::new(),
            remote: false,
            is_deploy_tool: true,
            tool: None,
            weight: Weight::Full,
        }
    }

    pub(crate) fn no_proof(mut self, condition: NoProof, reason: &str) -> Self {
        self.no_proof.push((condition, reason.to_owned()));
        self
    }

    pub(crate) fn remote(self, reason: &str) -> Self {
        Self { remote: true, ..self }.no_proof(NoProof::Always, reason)
    }

    /// For a mark that controllers set where an `ownerReference` cannot reach.
    pub(super) fn like_an_owner_reference(self) -> Self {
        Self { is_deploy_tool: false, ..self }
    }

    pub(super) fn installs_as(self, tool: Tool) -> Self {
        Self { tool: Some(tool), ..self }
    }

    pub(super) fn weight(self, weight: Weight) -> Self {
        Self { weight, ..self }
    }

    pub(crate) fn reads_annotation(&self, key: &str) -> bool {
        self.marks.iter().any(|mark| matches!(mark.location, MarkLocation::Annotation) && mark.key == key)
    }

    pub(crate) fn ignores_absent_owners(&self) -> bool {
        matches!(self.weight, Weight::OnlyIfAlive)
    }

    pub(crate) fn owner_marks<'a>(&'a self, record: &'a Record) -> Vec<OwnerMark<'a>> {
        if self.marks.iter().any(|mark| matches!(mark.need, Need::Required) && !mark.is_on(record)) {
            return Vec::new();
        }
        let mut readings = vec![Captures::new()];
        for mark in &self.marks {
            let found = mark.read(record);
            match (mark.need, found.is_empty()) {
                (Need::Required, true) | (Need::Forbidden, false) => return Vec::new(),
                (_, true) => {}
                (_, false) => {
                    let joined =
                        readings.iter().flat_map(|old| found.iter().map(move |new| [&old[..], new].concat()));
                    readings = joined.collect();
                }
            }
        }
        readings.iter().filter_map(|captures| self.owner_mark(captures, record)).collect()
    }

    fn owner_mark<'a>(&'a self, captures: &Captures<'a>, record: &Record) -> Option<OwnerMark<'a>> {
        let get =
            |placeholder| captures.iter().find(|(known, _)| *known == placeholder).map(|(_, value)| *value);
        let filled = |placeholder| get(placeholder).filter(|value| !value.is_empty());

        // A mark that describes another object was copied from it, and says nothing about this one.
        let key = &record.key;
        let agrees = |placeholder, own: &str| get(placeholder).is_none_or(|value| value == own);
        let is_own = agrees("object.group", &key.kind.group)
            && agrees("object.kind", &key.kind.kind)
            && agrees("object.name", &key.name)
            && (key.namespace.is_empty() || agrees("object.namespace", &key.namespace));

        let mut kind = filled("kind").map_or_else(|| self.kind.clone(), GroupKind::parse);
        if kind.group.is_empty() {
            kind = GroupKind::new(get("group").unwrap_or(&self.kind.group), &kind.kind);
        }
        let name = if self.lookup_by == OwnerLookup::Nowhere { &self.name } else { filled("name")? };
        is_own.then(|| OwnerMark { kind, namespace: filled("namespace"), name, uid: filled("uid") })
    }
}

impl Mark {
    pub(crate) fn label(key: &str, forms: &[&str]) -> Self {
        let forms = forms.iter().map(|form| (*form).to_owned()).collect();
        Self { location: MarkLocation::Label, key: key.to_owned(), forms, need: Need::Required }
    }

    pub(crate) fn annotation(key: &str, forms: &[&str]) -> Self {
        Self { location: MarkLocation::Annotation, ..Self::label(key, forms) }
    }

    pub(super) fn label_key(prefix: &str) -> Self {
        Self { location: MarkLocation::LabelKey, ..Self::label(prefix, NAME) }
    }

    pub(super) fn domain(prefix: &str) -> Self {
        Self { location: MarkLocation::Domain, ..Self::label(prefix, &[]) }
    }

    pub(super) fn optional(self) -> Self {
        Self { need: Need::Optional, ..self }
    }

    pub(super) fn forbidden(self) -> Self {
        Self { need: Need::Forbidden, ..self }
    }

    pub(crate) fn describe(&self) -> Option<String> {
        let suffix =
            if matches!(self.location, MarkLocation::LabelKey | MarkLocation::Domain) { "…" } else { "" };
        (!matches!(self.need, Need::Forbidden)).then(|| format!("`{}{suffix}`", self.key))
    }

    /// Whatever its value.
    fn is_on(&self, record: &Record) -> bool {
        match self.location {
            MarkLocation::Label => record.labels.has(&self.key),
            MarkLocation::Annotation => record.annotations.has(&self.key),
            MarkLocation::LabelKey => record.labels.iter().any(|(key, _)| key.starts_with(&self.key)),
            MarkLocation::Domain => record.marks().any(|(key, _)| key.starts_with(&self.key)),
        }
    }

    fn read<'a>(&'a self, record: &'a Record) -> Vec<Captures<'a>> {
        let parse = |value| self.forms.iter().find_map(|form| capture(form, value));
        match self.location {
            MarkLocation::Label => record.labels.get(&self.key).and_then(parse).into_iter().collect(),
            MarkLocation::Annotation => {
                record.annotations.get(&self.key).and_then(parse).into_iter().collect()
            }
            MarkLocation::LabelKey => {
                record.labels.iter().filter_map(|(key, _)| parse(key.strip_prefix(&self.key)?)).collect()
            }
            MarkLocation::Domain => self.is_on(record).then(Captures::new).into_iter().collect(),
        }
    }
}

/// The names between braces in a form.
pub(crate) fn placeholders(form: &str) -> impl Iterator<Item = &str> {
    form.split('{').skip(1).map(|piece| piece.split_once('}').map_or("", |(placeholder, _)| placeholder))
}

/// Each placeholder takes the text up to the first occurrence of what follows it in the form.
fn capture<'a>(form: &'a str, value: &'a str) -> Option<Captures<'a>> {
    let mut pieces = form.split('{');
    let mut rest = value.strip_prefix(pieces.next()?)?;
    let mut captures = Captures::new();
    for piece in pieces {
        let (placeholder, literal) = piece.split_once('}')?;
        let (captured, after) = if literal.is_empty() { (rest, "") } else { rest.split_once(literal)? };
        // No object has such a name, so its absence would prove nothing.
        let impossible = match placeholder {
            "namespace" | "kind" => captured.contains([':', '/', ' ']),
            "name" => captured.contains('/') || captured.trim() != captured,
            _ => false,
        };
        if impossible {
            return None;
        }
        captures.push((placeholder, captured));
        rest = after;
    }
    rest.is_empty().then_some(captures)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FORM: &str = "{kind}/{namespace}/{name}";

    proptest! {
        #[test]
        fn a_mark_gives_back_the_owner_that_was_written(kind in "[A-Z][A-Za-z.]{0,20}", namespace in "[a-z0-9-]{0,20}", name in "[a-z0-9:.-]{1,40}") {
            let mark = format!("{kind}/{namespace}/{name}");
            prop_assert_eq!(capture(FORM, &mark), Some(vec![("kind", &*kind), ("namespace", &*namespace), ("name", &*name)]));
        }

        /// A name that was cut or padded would be absent, and so make a finding of a living owner's child.
        #[test]
        fn any_text_is_read_whole_or_not_at_all(mark in "(.|/| |\n){0,12}") {
            if let Some(captures) = capture(FORM, &mark) {
                let parts: Vec<_> = captures.iter().map(|(_, value)| *value).collect();
                prop_assert_eq!(&parts.join("/"), &mark);
                prop_assert!(!parts[2].contains('/') && parts[2].trim() == parts[2]);
            }
        }
    }

    #[test]
    fn a_form_splits_at_the_first_separator() {
        let found = capture("{name}:{object.kind}:{object.name}", "shop:Role:system:reader").unwrap();
        assert_eq!(found, [("name", "shop"), ("object.kind", "Role"), ("object.name", "system:reader")]);
    }

    #[test]
    fn a_value_of_another_form_is_no_mark() {
        assert_eq!(capture("Helm", "Helmfile"), None);
        assert_eq!(capture("{namespace}/{name}", "web"), None);
        assert_eq!(capture("{namespace}/{name}", "a/b/c"), None);
        assert_eq!(capture("{namespace}/{name}", "apps/web\n"), None);
    }
}
