//! The files of a tar or zip archive, read as a stream. Nothing is unpacked to disk.

use std::io::{self, BufReader, Read, Seek};

use flate2::read::MultiGzDecoder;
use jiff::Timestamp;
use lzma_rust2::XzReader;
use zip::ZipArchive;

use super::error::DocumentError;
use super::text::{MOST_BYTES, read_bytes, read_text};

const MOST_UNPACKED_BYTES: u64 = 16 << 30;
const MOST_FILES: usize = 1_000_000;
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
    /// Only tar gives it with a time zone.
    pub written: Option<Timestamp>,
    size: u64,
    content: &'a mut dyn Read,
}

impl ArchivedFile<'_> {
    pub fn text(&mut self) -> Result<String, DocumentError> {
        if self.size > MOST_BYTES { Err(DocumentError::TooLarge) } else { read_text(&mut self.content) }
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>, DocumentError> {
        if self.size > MOST_BYTES { Err(DocumentError::TooLarge) } else { read_bytes(&mut self.content) }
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
                    visit(ArchivedFile { path, written: None, size, content: &mut file.take(size + 1) });
                }
            }
            return Ok(());
        }
        let mut tar = tar::Archive::new(self.unpacked(source)?.take(2 * MOST_UNPACKED_BYTES));
        for file in tar.entries().map_err(damaged)? {
            let mut file = file.map_err(damaged)?;
            let (path, size) = (String::from_utf8_lossy(&file.path_bytes()).into_owned(), file.size());
            within_limits(size)?;
            let written =
                file.header().mtime().ok().and_then(|at| Timestamp::from_second(at.try_into().ok()?).ok());
            if file.header().entry_type().is_file() {
                visit(ArchivedFile { path, written, size, content: &mut file });
            }
        }
        // A whole archive ends in a second block of zeros, and only then comes the checksum of its compression.
        match io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(damaged)? {
            0 => Err(damaged("it has no end mark")),
            _ => Ok(()),
        }
    }
}

fn damaged(cause: impl std::fmt::Display) -> DocumentError {
    DocumentError::Archive(cause.to_string())
}
