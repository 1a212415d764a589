//! Which credential plugins the user's kuberc allows, since a kubeconfig from elsewhere can name any program.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{files, kubeconfig};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preference {
    credential_plugin_policy: Option<String>,
    credential_plugin_allowlist: Option<Vec<Allowed>>,
}

#[derive(Deserialize)]
struct Allowed {
    /// kubectl 1.35 calls it `name`.
    #[serde(alias = "name")]
    command: PathBuf,
}

/// The error says why the plugin may not run. A kuberc that cannot be read allows none.
pub(crate) fn check(plugin: &Path) -> Result<(), String> {
    let Some(path) = location() else { return Ok(()) };
    let named = path.display();
    let preferences =
        read(&path).map_err(|cause| format!("is not run, since {named} cannot be read ({cause})"))?;
    preferences.iter().try_for_each(|preference| {
        let is_listed =
            || preference.credential_plugin_allowlist.iter().flatten().any(|entry| entry.names(plugin));
        match preference.credential_plugin_policy.as_deref().unwrap_or_default() {
            "" if preference.credential_plugin_allowlist.is_none() => Ok(()),
            "AllowAll" => Ok(()),
            "Allowlist" if is_listed() => Ok(()),
            "Allowlist" => Err(format!("is not in the credentialPluginAllowlist of {named}")),
            "DenyAll" => Err(format!("is denied by the credentialPluginPolicy of {named}")),
            _ => Err(format!(
                "is not run until the credentialPluginPolicy of {named} is AllowAll, DenyAll or Allowlist"
            )),
        }
    })
}

/// `None` if there is no kuberc to obey.
fn location() -> Option<PathBuf> {
    match std::env::var_os("KUBERC").filter(|path| !path.is_empty()) {
        _ if std::env::var_os("KUBECTL_KUBERC").is_some_and(|switch| switch == "false") => None,
        Some(path) => (path != "off").then(|| path.into()),
        None => Some(std::env::home_dir()?.join(".kube").join("kuberc")).filter(|path| path.exists()),
    }
}

fn read(path: &Path) -> io::Result<Vec<Preference>> {
    let documents = kubeconfig::parse(&files::read_text(File::open(path)?)?)
        .ok_or_else(|| io::Error::other("it is no YAML"))?;
    documents
        .iter()
        .filter(|document| !document.is_null())
        .map(|document| Ok(Preference::deserialize(document)?))
        .collect()
}

impl Allowed {
    /// As written, or as found through `PATH`.
    fn names(&self, plugin: &Path) -> bool {
        self.command == plugin
            || which::which(&self.command)
                .is_ok_and(|allowed| which::which(plugin).is_ok_and(|found| found == allowed))
    }
}
