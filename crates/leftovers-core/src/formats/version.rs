//! The `apiVersion` of the files that people edit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) enum Format {
    #[serde(rename = "leftovers/v1")]
    V1,
}
