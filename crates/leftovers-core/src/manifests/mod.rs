//! What manifests say before they are applied: what they will leave, and what would make their install fail.

mod bundle;
pub(crate) mod check;
pub(crate) mod hook;
pub(crate) mod lint;
pub(crate) mod set;
mod upgrade;

pub use check::InstallCheck;
pub use check::problem::{Cure, Problem};
pub use hook::{Hook, HookTool, InvalidName};
pub use lint::Lint;
pub use lint::locks::PredictedLock;
pub use lint::risk::{AcceptedRisk, LintCheck, Risk};
pub use set::{Documents, ManifestRef, Manifests, Origin};
pub use upgrade::Leaf;
