//! Unpacks a compressed body, so that it can be searched, and packs it again as it was.
//!
//! smith asks for no compression, and some servers compress all the same.

use std::{io, pin::Pin};

use async_compression::{
    Level,
    tokio::bufread::{
        BrotliDecoder, BrotliEncoder, DeflateDecoder, DeflateEncoder, GzipDecoder, GzipEncoder, ZlibDecoder,
        ZlibEncoder, ZstdDecoder, ZstdEncoder,
    },
};
use bytes::Bytes;
use futures::Stream;
use hyper::{
    HeaderMap, StatusCode,
    header::{CONTENT_ENCODING, TRANSFER_ENCODING},
};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

use super::failure::Refusal;

pub const CHUNK_BYTES: usize = 64 << 10;
/// Each decoder takes memory. curl and Node have the same limit.
const MAX_CODINGS: usize = 5;
/// These would hide a secret. Any other unknown name, such as `utf-8` or `none`, is a label that clients pass over.
const UNREADABLE: [&str; 9] =
    ["aes128gcm", "bzip2", "compress", "dcb", "dcz", "exi", "pack200-gzip", "x-compress", "xz"];

pub type Reader = Pin<Box<dyn AsyncBufRead + Send>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coding {
    Gzip,
    Zlib,
    /// Some servers leave out zlib's wrapping, and still call it `deflate`.
    RawDeflate,
    Brotli,
    Zstd,
}

impl Coding {
    /// The codings that the headers name, in the order in which they were applied.
    pub(super) fn declared(headers: &HeaderMap) -> Result<Vec<Self>, Refusal> {
        let refusal = |how: &str| {
            let reason = format!(
                "the reply is encoded {how}, in which smith cannot look for a secret; without `hosts` it would pass"
            );
            Refusal(StatusCode::BAD_GATEWAY, reason)
        };
        let values = headers.get_all(CONTENT_ENCODING).iter().chain(headers.get_all(TRANSFER_ENCODING));
        let lists: Vec<_> = values.map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase()).collect();
        let mut codings = Vec::new();
        for name in lists.iter().flat_map(|list| list.split(',')).map(str::trim) {
            match name {
                "gzip" | "x-gzip" => codings.push(Self::Gzip),
                "deflate" => codings.push(Self::Zlib),
                "br" => codings.push(Self::Brotli),
                "zstd" => codings.push(Self::Zstd),
                _ if UNREADABLE.contains(&name) => return Err(refusal(&format!("as {name}"))),
                _ => {}
            }
        }
        if codings.len() > MAX_CODINGS {
            return Err(refusal(&format!("in more than {MAX_CODINGS} layers")));
        }
        Ok(codings)
    }

    /// The coding of a body that is declared so and begins with `first`. `None` if the label is wrong.
    fn starting_with(self, first: u8) -> Option<Self> {
        match self {
            Self::Gzip => (first == 0x1f).then_some(self),
            Self::Zlib | Self::RawDeflate => Some(if first & 0x0f == 8 { Self::Zlib } else { Self::RawDeflate }),
            Self::Brotli => Some(self),
            // The second is a frame that decoders skip.
            Self::Zstd => matches!(first, 0x28 | 0x50..=0x5f).then_some(self),
        }
    }

    /// Whether `next`, which follows the end of the packed data, begins more of it.
    fn goes_on_with(self, next: u8) -> bool {
        matches!(self, Self::Gzip | Self::Zstd) && self.starting_with(next).is_some()
    }

    fn unpack(self, packed: Reader) -> Reader {
        match self {
            Self::Gzip => self.unpack_with(packed, GzipDecoder::new, GzipDecoder::into_inner),
            Self::Zlib => self.unpack_with(packed, ZlibDecoder::new, ZlibDecoder::into_inner),
            Self::RawDeflate => self.unpack_with(packed, DeflateDecoder::new, DeflateDecoder::into_inner),
            Self::Brotli => self.unpack_with(packed, BrotliDecoder::new, BrotliDecoder::into_inner),
            Self::Zstd => self.unpack_with(packed, ZstdDecoder::new, ZstdDecoder::into_inner),
        }
    }

    fn unpack_with<D>(self, packed: Reader, open: fn(Reader) -> D, close: fn(D) -> Reader) -> Reader
    where
        D: AsyncRead + Unpin + Send + 'static,
    {
        reader_of(futures::stream::try_unfold(open(packed), move |mut decoder| async move {
            // A few bytes may unpack to gigabytes, and other tools share this thread.
            tokio::task::yield_now().await;
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            while decoder.read_buf(&mut chunk).await? == 0 {
                let mut rest = close(decoder);
                if !rest.fill_buf().await?.first().is_some_and(|&next| self.goes_on_with(next)) {
                    // Clients pass over padding. It is still read, since the reply may be cut there.
                    tokio::io::copy_buf(&mut rest, &mut tokio::io::sink()).await?;
                    return Ok(None);
                }
                decoder = open(rest);
            }
            Ok(Some((chunk.into(), decoder)))
        }))
    }

    /// An encoder gives all that it has whenever its input pauses, so the events of a stream are not held back.
    fn pack(self, plain: Reader) -> Reader {
        let encoder: Pin<Box<dyn AsyncRead + Send>> = match self {
            Self::Gzip => Box::pin(GzipEncoder::with_quality(plain, Level::Fastest)),
            Self::Zlib => Box::pin(ZlibEncoder::with_quality(plain, Level::Fastest)),
            Self::RawDeflate => Box::pin(DeflateEncoder::with_quality(plain, Level::Fastest)),
            Self::Brotli => Box::pin(BrotliEncoder::with_quality(plain, Level::Precise(2))),
            Self::Zstd => Box::pin(ZstdEncoder::with_quality(plain, Level::Precise(1))),
        };
        Box::pin(BufReader::with_capacity(CHUNK_BYTES, encoder))
    }
}

/// Gives the plain content, and the codings that it really had, in the order in which they were applied.
pub async fn unpack(mut content: Reader, declared: &[Coding]) -> io::Result<(Reader, Vec<Coding>)> {
    let mut found = Vec::new();
    for coding in declared.iter().rev() {
        let Some(coding) = content.fill_buf().await?.first().and_then(|&first| coding.starting_with(first)) else {
            continue;
        };
        content = coding.unpack(content);
        found.insert(0, coding);
    }
    Ok((content, found))
}

/// Gives the plain content of a whole body, unless it cannot be unpacked or is over `max_bytes`.
pub async fn decoded(headers: &HeaderMap, body: Vec<u8>, max_bytes: usize) -> Option<Vec<u8>> {
    let (plain, _) = unpack(Box::pin(io::Cursor::new(body)), &Coding::declared(headers).ok()?).await.ok()?;
    let mut content = Vec::new();
    plain.take(max_bytes as u64 + 1).read_to_end(&mut content).await.ok()?;
    (content.len() <= max_bytes).then_some(content)
}

pub fn pack(plain: Reader, codings: &[Coding]) -> Reader {
    codings.iter().fold(plain, |content, coding| coding.pack(content))
}

pub fn reader_of(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Reader {
    Box::pin(StreamReader::new(futures::StreamExt::fuse(chunks)))
}
