use anyhow::Result;
use clap::Args;

use super::Exit;
use crate::flags::ConnectionFlags;
use crate::output::{self, DIM, Line, align};
use crate::writing::StoreFlags;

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
            output::tell(&Line::plain(&format!("{store} holds no backup.")));
            return Ok(Exit::Done);
        }
        let mut rows =
            vec![["ID", "CREATED", "OBJECTS", "CLUSTER"].map(|title| Line::styled(DIM, title)).to_vec()];
        let mut all_read = true;
        for id in ids {
            match store.load(&id).await {
                Ok(backup) => {
                    let cells = [
                        id,
                        format!("{:.0}", backup.created),
                        backup.objects.len().to_string(),
                        backup.cluster.server,
                    ];
                    rows.push(cells.map(|cell| Line::plain(&cell)).to_vec());
                }
                Err(error) => {
                    output::warn(&format!("{:#}", anyhow::Error::from(error)));
                    all_read = false;
                }
            }
        }
        output::print(align(rows)?)?;
        Ok(Exit::done_if(all_read))
    }
}
