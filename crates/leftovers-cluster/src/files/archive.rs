//! The files of a tar or zip archive, read as a stream. Nothing is unpacked to disk.

use std::cell::Cell;
use std::io::{self, BufReader, Read, Seek};

use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;
use zip::ZipArchive;

use super::error::DocumentError;
use super::text::MOST_BYTES;

const MOST_UNPACKED_BYTES: u64 = 16 << 30;
const MOST_FILES: usize = 1_000_000;
/// Of the names and attributes before one file of a tar, which are held in memory.
const MOST_HEADER_BYTES: u64 = 1 << 20;
/// Four times what `xz -9` takes.
const MOST_XZ_KIB: u32 = 256 << 10;

pub trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

#[derive(Clone, Copy, Debug)]
pub enum Archive {
    Tar,
    TarGz,
    TarXz,
    Zip,
}

pub struct ArchivedFile<'a> {
    /// With forward slashes.
    pub path: String,

    size: u64,
    content: &'a mut dyn Read,
}

impl ArchivedFile<'_> {
    /// One that is too large is refused unread.
    pub fn content(&mut self) -> Result<&mut dyn Read, DocumentError> {
        if self.size > MOST_BYTES { Err(DocumentError::TooLarge) } else { Ok(self.content) }
    }
}

impl Archive {
    /// By its content, since a pipe has no name and a snapshot is gzip too. It leaves `source` at its start.
    pub fn of(source: &mut dyn Seekable) -> io::Result<Option<Self>> {
        let start = |reader: &mut dyn Read| {
            let mut bytes = Vec::new();
            // What is damaged is reported by whoever reads it whole.
            let _ = reader.take(512).read_to_end(&mut bytes);
            bytes
        };
        let sort = match start(source)[..] {
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::TarXz,
            [0x1f, 0x8b, ..] => Self::TarGz,
            _ => Self::Tar,
        };
        let is_tar = start(&mut sort.unpacked(source)?).get(257..262) == Some(b"ustar");
        source.rewind()?;
        Ok((is_tar || matches!(sort, Self::Zip | Self::TarXz)).then_some(sort))
    }

    fn unpacked<'a>(self, source: &'a mut dyn Seekable) -> io::Result<Box<dyn Read + 'a>> {
        source.rewind()?;
        Ok(match self {
            Self::Tar | Self::Zip => Box::new(BufReader::new(source)),
            Self::TarGz => Box::new(MultiGzDecoder::new(source)),
            Self::TarXz => Box::new(XzReader::new_mem_limit(BufReader::new(source), true, MOST_XZ_KIB)),
        })
    }

    /// Visits the regular files, in the order in which they are stored. Links are not followed.
    pub fn each_file(
        self,
        source: &mut dyn Seekable,
        visit: &mut dyn FnMut(ArchivedFile),
    ) -> Result<(), DocumentError> {
        let (mut files, mut bytes) = (0, 0_u64);
        let mut within_limits = |size: u64| {
            (files, bytes) = (files + 1, bytes.saturating_add(size));
            if files > MOST_FILES || bytes > MOST_UNPACKED_BYTES {
                Err(DocumentError::ArchiveTooLarge)
            } else {
                Ok(())
            }
        };
        if let Self::Zip = self {
            let mut zip = ZipArchive::new(BufReader::new(source)).map_err(damaged)?;
            for index in 0..zip.len() {
                let file = zip.by_index(index).map_err(damaged)?;
                let (path, size) = (String::from_utf8_lossy(file.name_raw()).replace('\\', "/"), file.size());
                within_limits(size)?;
                if file.is_file() {
                    // One byte more lets the checksum be seen, and no more keeps a false size harmless.
                    visit(ArchivedFile { path, size, content: &mut file.take(size + 1) });
                }
            }
            return Ok(());
        }
        let allowance = Cell::new(MOST_HEADER_BYTES);
        let source = self.unpacked(source)?.take(2 * MOST_UNPACKED_BYTES);
        let mut tar = tar::Archive::new(Rationed { source, allowance: &allowance });
        for file in tar.entries().map_err(damaged)? {
            let mut file = file.map_err(damaged)?;
            let (path, size) = (String::from_utf8_lossy(&file.path_bytes()).into_owned(), file.size());
            within_limits(size)?;
            // A sparse file is larger than what the archive stores of it.
            let is_sparse = file.header().entry_type().is_gnu_sparse();
            let stored = if is_sparse { file.header().entry_size().map_err(damaged)? } else { size };
            allowance.set(stored.saturating_add(MOST_HEADER_BYTES));
            if file.header().entry_type().is_file() {
                visit(ArchivedFile { path, size, content: &mut file });
            }
        }
        // A whole archive ends in a second block of zeros, and only then comes the checksum of its compression.
        match io::copy(&mut tar.into_inner().source, &mut io::sink()).map_err(damaged)? {
            0 => Err(damaged("it has no end mark")),
            _ => Ok(()),
        }
    }
}

/// Reads no further than the end of the next file's headers may lie.
struct Rationed<'a, R> {
    source: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(buffer)?;
        let left = self.allowance.get().checked_sub(read as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("a file's name and attributes take more than 1 MiB"))?);
        Ok(read)
    }
}

fn damaged(cause: impl std::fmt::Display) -> DocumentError {
    DocumentError::Archive(cause.to_string())
}
