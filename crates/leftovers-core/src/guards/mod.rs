//! What overrules the rules: exemptions, which allow no finding, and caps, which allow no certainty.

mod caps;
mod exemptions;
mod harmless;

pub(crate) use caps::{cap, doubts};
pub(crate) use exemptions::{Exemption, exemption, inherent_exemption, is_kubernetes_managed};
