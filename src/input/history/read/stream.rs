//! A file's bytes, unpacked, and its lines.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::input::text::{Bytes, decompressed, peeked};

/// Enough of a file to tell what it is.
const HEAD_BYTES: u64 = 32 << 10;
const BUFFER_BYTES: usize = 128 << 10;
/// The rest of a longer line is dropped.
const LINE_BYTES: usize = 64 << 20;
/// Spark writes blocks of 32 KiB, and its codecs allow no more than this.
const BLOCK_BYTES: usize = 64 << 20;
const LZ4_MAGIC: &[u8] = b"LZ4Block";
const SNAPPY_MAGIC: &[u8] = b"\x82SNAPPY\0";

/// What is wrong with a file. It never quotes the file, which may hold secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damage {
    /// Counted from 1; 0 if unknown.
    pub line: u64,
    pub reason: &'static str,
}

impl Damage {
    pub const UNREADABLE: Self = Self::new("file that is cut off, or cannot be read or unpacked to its end");

    pub const fn new(reason: &'static str) -> Self {
        Self { line: 0, reason }
    }

    pub fn on(self, line: u64) -> Self {
        Self { line, ..self }
    }
}

/// The start of a stream's text, and all of that text.
pub fn open<'a>(packed: impl Read + Send + 'a) -> io::Result<(Vec<u8>, impl BufRead + 'a)> {
    let bytes: Bytes<'a> = match peeked(packed)? {
        (magic, packed) if magic.starts_with(LZ4_MAGIC) => Box::new(Blocks::new(packed, lz4_block)),
        (magic, packed) if magic.starts_with(SNAPPY_MAGIC) => Box::new(Blocks::new(packed, snappy_block)),
        (_, packed) => decompressed(packed)?,
    };
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    // What comes before a fault is still worth reading, so the fault waits for its turn.
    let rest: Box<dyn Read + 'a> = match text.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
        Ok(_) => Box::new(text),
        Err(error) if head.is_empty() => return Err(error),
        Err(_) => Box::new(Broken),
    };
    Ok((head.clone(), BufReader::with_capacity(BUFFER_BYTES, Cursor::new(head).chain(rest))))
}

struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(ErrorKind::InvalidData.into())
    }
}

/// A line without its end, or blanks before that.
pub struct Line<'a> {
    pub text: &'a [u8],
    /// False for a last line that the file may have been cut in.
    pub is_whole: bool,
}

/// Hands over every line, even after one that `each` refuses, and returns the first damage.
pub fn each_line(
    input: &mut dyn BufRead,
    mut each: impl FnMut(Line<'_>) -> Result<(), Damage>,
) -> Result<(), Damage> {
    let (mut begun, mut number, mut outcome) = (Vec::new(), 0, Ok(()));
    let mut hand_over = |text: &[u8], is_whole| {
        number += 1;
        let taken = each(Line { text: text.trim_ascii_end(), is_whole });
        outcome = outcome.and(taken.map_err(|damage| damage.on(number)));
    };
    loop {
        let Ok(buffer) = input.fill_buf() else { return outcome.and(Err(Damage::UNREADABLE.on(number + 1))) };
        if buffer.is_empty() {
            if !begun.is_empty() {
                hand_over(&begun, false);
            }
            return outcome;
        }
        let (mut start, length) = (0, buffer.len());
        for end in memchr::memchr_iter(b'\n', buffer) {
            if begun.is_empty() {
                hand_over(&buffer[start..end], true);
            } else {
                begun.extend_from_slice(&buffer[..end]);
                hand_over(&begun, true);
                begun.clear();
            }
            start = end + 1;
        }
        if begun.len() < LINE_BYTES {
            begun.extend_from_slice(&buffer[start..]);
        }
        input.consume(length);
    }
}

/// Reads one block, which may be empty, and unpacks it.
type Unpack = fn(&mut dyn Read) -> io::Result<Vec<u8>>;

/// The framings that Spark's Java libraries put round raw lz4 and snappy blocks.
struct Blocks<R> {
    packed: BufReader<R>,
    unpack: Unpack,
    block: Cursor<Vec<u8>>,
}

impl<R: Read> Blocks<R> {
    fn new(packed: R, unpack: Unpack) -> Self {
        Self { packed: BufReader::new(packed), unpack, block: Cursor::default() }
    }
}

impl<R: Read> Read for Blocks<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.packed.fill_buf()?.is_empty() {
            self.block = Cursor::new((self.unpack)(&mut self.packed)?);
        }
        self.block.read(out)
    }
}

fn word(input: &mut dyn Read) -> io::Result<[u8; 4]> {
    let mut word = [0; 4];
    input.read_exact(&mut word).map(|()| word)
}

fn bounded(length: usize) -> io::Result<usize> {
    if length <= BLOCK_BYTES { Ok(length) } else { Err(ErrorKind::InvalidData.into()) }
}

fn bytes(input: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; bounded(length)?];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn lz4_block(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let head = bytes(input, LZ4_MAGIC.len() + 1)?;
    let [packed_length, plain_length, _checksum] =
        [word(input)?, word(input)?, word(input)?].map(|word| u32::from_le_bytes(word) as usize);
    let packed = bytes(input, packed_length)?;
    match head.strip_prefix(LZ4_MAGIC) {
        Some([0x10..=0x1f]) => Ok(packed),
        Some([0x20..=0x2f]) => {
            lz4_flex::block::decompress(&packed, bounded(plain_length)?).map_err(io::Error::other)
        }
        _ => Err(ErrorKind::InvalidData.into()),
    }
}

fn snappy_block(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let length = word(input)?;
    if SNAPPY_MAGIC.starts_with(&length) {
        // The rest of a header, which comes again wherever two streams were joined.
        return bytes(input, 12).map(|_| Vec::new());
    }
    let packed = bytes(input, u32::from_be_bytes(length) as usize)?;
    bounded(snap::raw::decompress_len(&packed)?)?;
    Ok(snap::raw::Decoder::new().decompress_vec(&packed)?)
}
