use anyhow::Result;
use clap::Args;

use crate::args::{ConnectionFlags, StoreFlags};
use crate::exit::Exit;
use crate::render::{DIM, Line, align};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Backups {
    #[command(flatten)]
    store: StoreFlags,
}

impl Backups {
    pub(super) async fn run(self, connection: &ConnectionFlags) -> Result<Exit> {
        let store = self.store.open(connection).await?;
        let ids = store.ids().await?;
        if ids.is_empty() {
            terminal::print_to_stderr(&Line::plain(&format!("{store} holds no backup.")));
            return Ok(Exit::Done);
        }
        let mut rows = vec![
            ["ID", "CREATED", "OBJECTS", "CLUSTER", "CONTEXT"].map(|title| Line::styled(DIM, title)).to_vec(),
        ];
        let mut all_read = true;
        for id in ids {
            match store.load(&id).await {
                Ok(backup) => {
                    let cells = [
                        id,
                        format!("{:.0}", backup.created),
                        backup.objects.len().to_string(),
                        backup.cluster.server,
                        backup.cluster.context.unwrap_or_else(|| "-".to_owned()),
                    ];
                    rows.push(cells.map(|cell| Line::plain(&cell)).to_vec());
                }
                Err(error) => {
                    terminal::warn(&format!("{:#}", anyhow::Error::from(error)));
                    all_read = false;
                }
            }
        }
        terminal::print(align(rows)?)?;
        Ok(Exit::done_if(all_read))
    }
}
