use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use leftovers_core::model::ClusterIdentity;
use serde::Serialize;

use crate::args::{ConnectionFlags, OutputFlags, StoreFlags};
use crate::exit::Exit;
use crate::render::{DIM, Format, FormatParser, Line, align, align_whole};
use crate::terminal;

#[derive(Args)]
#[command(mut_arg("format", OutputFlags::taking(FormatParser::WITHOUT_REPORTS)))]
pub(crate) struct Backups {
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    store: StoreFlags,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BackupList<'a> {
    api_version: &'static str,
    kind: &'static str,
    backups: &'a [Entry],
}

#[derive(Serialize)]
struct Entry {
    id: String,
    created: Timestamp,
    objects: usize,
    cluster: ClusterIdentity,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

impl Backups {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let store = self.store.open(connection).await?;
        let (ids, mut backups) = (store.ids().await?, Vec::new());
        for id in &ids {
            match store.load(id).await {
                Ok(backup) => backups.push(Entry {
                    id: id.clone(),
                    created: backup.created,
                    objects: backup.objects.len(),
                    cluster: backup.cluster,
                    command: backup.command,
                }),
                Err(error) => terminal::warn(&format!("{:#}", anyhow::Error::from(error))),
            }
        }
        let list = BackupList { api_version: "leftovers/v1", kind: "BackupList", backups: &backups };
        match self.output.serialized(&list)? {
            Some(document) => terminal::print_document(&document)?,
            None if ids.is_empty() => {
                terminal::print_to_stderr(&Line::plain(&format!("{store} holds no backup.")));
            }
            None => terminal::print(self.lines(&backups))?,
        }
        Ok(Exit::done_if(backups.len() == ids.len()))
    }

    fn lines(&self, backups: &[Entry]) -> Vec<Line> {
        let row = |Entry { id, created, objects, cluster, command }: &Entry| {
            let context = cluster.context.as_deref().unwrap_or("-");
            [
                id,
                &format!("{created:.0}"),
                &objects.to_string(),
                &cluster.server,
                context,
                command.as_deref().unwrap_or("-"),
            ]
            .map(Line::plain)
            .to_vec()
        };
        let header = ["ID", "CREATED", "OBJECTS", "CLUSTER", "CONTEXT", "COMMAND"]
            .map(|title| Line::styled(DIM, title));
        match self.output.format {
            Format::Name => backups.iter().map(|backup| Line::plain(&backup.id)).collect(),
            _ if self.output.wants_bare_rows() => align_whole(backups.iter().map(row)),
            _ => align([header.to_vec()].into_iter().chain(backups.iter().map(row))),
        }
    }
}
