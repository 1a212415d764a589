//! The manifest by which krew installs the plugin.

use super::binary::{Binary, VERSION};

pub(super) fn head() -> String {
    format!(
        "apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: leftovers
spec:
  version: v{VERSION}
  shortDescription: Find and remove what operators leave behind
  description: |
    Finds leader locks, old generated ConfigMaps, APIServices and webhooks with no backend, and
    other leftovers that the garbage collector cannot see. It shows the proof, removes them after
    a backup, and can put them back.
  platforms:
"
    )
}

pub(super) fn platform(Binary { os, arch, .. }: &Binary, uri: &str, sha256: &str) -> String {
    format!(
        "    - selector:
        matchLabels: {{os: {os}, arch: {arch}}}
      uri: {uri}
      sha256: \"{sha256}\"
      bin: {}
",
        Binary::name_on(os)
    )
}
