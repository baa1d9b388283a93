//! Takes secrets out of a reply's body, whatever it is packed in.

use std::{io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::{
    coding::{self, CHUNK_BYTES, Coding, Reader, reader_of},
    mask::{Masking, Masks},
};

/// A stand-in changes a body's length, so the length is known only for a body that is held until its end.
pub const MAX_HELD_BYTES: usize = 4 << 20;

pub type Chunks = BoxStream<'static, io::Result<Bytes>>;

pub enum Content {
    Whole(Bytes),
    /// It is long, slow or cut.
    Streamed(Chunks),
}

#[derive(Clone)]
pub struct Filter {
    pub masks: Arc<Masks>,
    pub codings: Vec<Coding>,
}

impl Filter {
    /// Gives the body whole if it ends within `patience`. One that holds no secret then keeps every byte.
    pub async fn hold(&self, chunks: Chunks, patience: Duration) -> Content {
        match hold(chunks, patience).await {
            Content::Whole(body) if self.is_clean(&body).await.unwrap_or(false) => Content::Whole(body),
            Content::Whole(body) => hold(self.stream(stream::iter([Ok(body)]).boxed()), Duration::MAX).await,
            Content::Streamed(chunks) => Content::Streamed(self.stream(chunks)),
        }
    }

    pub fn stream(&self, chunks: Chunks) -> Chunks {
        let Self { masks, codings } = self.clone();
        let repacked = async move {
            let (plain, codings) = coding::unpack(reader_of(chunks), &codings).await?;
            let packed = coding::pack(masked(plain, Masking::new(&masks)), &codings);
            io::Result::Ok(ReaderStream::with_capacity(packed, CHUNK_BYTES))
        };
        stream::once(repacked).try_flatten().boxed()
    }

    async fn is_clean(&self, body: &Bytes) -> io::Result<bool> {
        // The packing itself has room for text, such as a file's name.
        if self.masks.finds(body) {
            return Ok(false);
        }
        if self.codings.is_empty() {
            return Ok(true);
        }
        let (plain, _) = coding::unpack(Box::pin(io::Cursor::new(body.clone())), &self.codings).await?;
        let mut chunks = ReaderStream::with_capacity(plain, CHUNK_BYTES);
        let mut masking = Masking::new(&self.masks);
        while let Some(chunk) = chunks.try_next().await? {
            masking.push(&chunk, false);
        }
        masking.push(&[], true);
        Ok(!masking.has_found)
    }
}

async fn hold(mut chunks: Chunks, patience: Duration) -> Content {
    let mut held = Vec::new();
    let read = async {
        while let Some(chunk) = chunks.try_next().await? {
            held.extend(chunk);
            if held.len() > MAX_HELD_BYTES {
                return Ok(false);
            }
        }
        Ok(true)
    };
    let rest = match tokio::time::timeout(patience, read).await {
        Ok(Ok(true)) => return Content::Whole(held.into()),
        Ok(Err(cause)) => stream::iter([Err(cause)]).boxed(),
        Ok(Ok(false)) | Err(_) => chunks,
    };
    Content::Streamed(stream::iter([Ok(held.into())]).chain(rest).boxed())
}

fn masked(plain: Reader, masking: Masking) -> Reader {
    reader_of(stream::try_unfold(Some((plain, masking)), |state| async {
        let Some((mut plain, mut masking)) = state else { return Ok(None) };
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let is_last = plain.read_buf(&mut chunk).await? == 0;
        let masked = masking.push(&chunk, is_last);
        Ok(Some((masked.into(), (!is_last).then_some((plain, masking)))))
    }))
}
