//! A limit on each item of a JSON document that is parsed as a stream. The parser holds a whole item in memory.

use std::io::{self, Read};

/// Several times what etcd stores of one object.
const MOST_ITEM_BYTES: usize = 32 << 20;
/// That of an object in a list that is a field of the document.
const ITEM_DEPTH: usize = 2;

pub(super) struct BoundedItems<R> {
    source: R,
    place: Place,
    depth: usize,
    /// Since the last item ended.
    bytes: usize,
}

#[derive(Clone, Copy)]
enum Place {
    Outside,
    InString,
    AfterBackslash,
}

impl<R> BoundedItems<R> {
    pub(super) fn new(source: R) -> Self {
        Self { source, place: Place::Outside, depth: 0, bytes: 0 }
    }
}

impl<R: Read> Read for BoundedItems<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(buffer)?;
        self.bytes += read;
        for byte in buffer.iter().take(read) {
            match (self.place, byte) {
                (Place::Outside, b'"') | (Place::AfterBackslash, _) => self.place = Place::InString,
                (Place::InString, b'"') => self.place = Place::Outside,
                (Place::InString, b'\\') => self.place = Place::AfterBackslash,
                (Place::Outside, b'{' | b'[') => self.depth += 1,
                (Place::Outside, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                (Place::Outside, b',') if self.depth <= ITEM_DEPTH => self.bytes = 0,
                _ => {}
            }
        }
        if self.bytes > MOST_ITEM_BYTES {
            Err(io::Error::other("it holds an object of more than 32 MiB"))
        } else {
            Ok(read)
        }
    }
}
