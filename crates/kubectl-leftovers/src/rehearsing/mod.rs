//! What `rehearse` does besides judging: running an author's commands, and waiting for the cluster to come to rest.

mod shell;
mod stage;

pub(crate) use stage::Stage;
