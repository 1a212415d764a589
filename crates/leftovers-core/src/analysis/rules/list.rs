//! The list of rules, with their names and their documentation.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

// An alias, or serde would try to borrow it from the input.
type OwnName = &'static str;

macro_rules! rules {
    ($($variant:ident $name:literal $doc:literal,)*) => {
        /// Between verdicts of equal confidence, the rule that comes first here wins.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, schemars::JsonSchema)]
        #[schemars(description = "The name of a rule.")]
        pub enum Rule {
            $(#[serde(rename = $name)] $variant,)*
            /// A user's own.
            #[serde(skip)]
            Custom(OwnName),
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Custom(name) => name,
                }
            }

            /// Markdown: a line of summary, then meaning, evidence and limits.
            pub fn doc(self) -> &'static str {
                match self {
                    $(Self::$variant => include_str!($doc),)*
                    Self::Custom(_) => "A rule of your own.",
                }
            }
        }
    };
}

rules! {
    StaleLock "stale-lock" "stale_lock.md",
    SupersededConfig "superseded-config" "superseded_config.md",
    MissingOwner "missing-owner" "missing_owner.md",
    DeadBackend "dead-backend" "dead_backend.md",
    DanglingBinding "dangling-binding" "dangling_binding.md",
    OrphanedEndpoints "orphaned-endpoints" "orphaned_endpoints.md",
    Stranded "stranded" "stranded.md",
    StuckFinalizer "stuck-finalizer" "stuck_finalizer.md",
    OrphanedVolume "orphaned-volume" "orphaned_volume.md",
    AbandonedCrd "abandoned-crd" "abandoned_crd.md",
    Expired "expired" "expired.md",
    Unused "unused" "unused.md",
}

impl Rule {
    /// Whether it runs after the guards, since it asks what the other rules found.
    pub(crate) fn runs_late(self) -> bool {
        matches!(self, Self::Stranded | Self::AbandonedCrd)
    }

    /// Whether its evidence shows that an owner which lives has left the object behind, or has deleted it.
    pub(crate) fn holds_despite_an_owner(self) -> bool {
        matches!(
            self,
            Self::StaleLock | Self::SupersededConfig | Self::OrphanedEndpoints | Self::StuckFinalizer
        )
    }

    pub(crate) fn is_opt_in(self) -> bool {
        matches!(self, Self::Expired | Self::Unused)
    }

    pub(crate) fn proves(self) -> bool {
        !self.is_opt_in() && !matches!(self, Self::Custom(_))
    }

    pub fn summary(self) -> &'static str {
        self.doc().lines().next().unwrap_or_default()
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no rule is named `{0}`")]
pub struct UnknownRule(String);

impl FromStr for Rule {
    type Err = UnknownRule;

    /// Any other well-formed name is taken for a user's own rule. [`Settings::check`](crate::Settings::check) tells.
    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_legal = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        // Names come only from flags and the configuration, and so live as long as the program anyway.
        let own =
            || (!name.is_empty() && name.chars().all(is_legal)).then(|| Self::Custom(name.to_owned().leak()));
        Self::ALL
            .iter()
            .copied()
            .find(|rule| rule.name() == name)
            .or_else(own)
            .ok_or_else(|| UnknownRule(name.to_owned()))
    }
}
