//! What overrules the rules: exemptions, which allow no finding, and caps, which allow no certainty.

mod downgrades;
mod exemptions;
mod unsafe_to_delete;

pub(crate) use downgrades::{doubts, downgrade};
pub(crate) use exemptions::{Exemption, exemption, inherent_exemption, is_kubernetes_managed};
