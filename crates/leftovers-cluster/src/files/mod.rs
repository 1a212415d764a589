//! Reading and writing files: dumps, snapshots, backups, plans, baselines and the configuration.

mod archive;
mod bounded_items;
mod documents;
mod error;
mod gzip;
mod text;
mod write;

pub use archive::{Archive, ArchivedFile, Seekable};
pub use documents::{parse_all, parse_one};
pub use error::DocumentError;
pub use gzip::{compress, decompress, parse_compressed, start_of_compressed, write_compressed};
pub use text::{check_size, read_bytes, read_file, read_text};
pub use write::{write, write_privately, write_privately_with};
