//! The bytes of a container's connections, as the container has sent and received them. They hold no bound secret.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::io::{InspectReader, InspectWriter};

use super::dial::Duplex;

/// More than this would make no test that a person can read.
pub const MAX_TRAFFIC_BYTES: usize = 1 << 20;
/// A connection counts as this many bytes, so that their number is bounded too.
const CONNECTION_BYTES: usize = 256;

#[derive(Default)]
pub struct Traffic(Mutex<Log>);

#[derive(Default)]
struct Log {
    transcripts: Vec<Transcript>,
    bytes: usize,
    /// Rises with each take, so that a connection which outlasts its run adds nothing to the next.
    round: u64,
}

#[derive(Default)]
pub struct Transcript {
    pub is_tls: bool,
    pub sent: Vec<u8>,
    pub received: Vec<u8>,
}

impl Traffic {
    /// Gives the container's side of a connection back, and keeps all that passes through it.
    pub fn tap<C: Duplex>(self: &Arc<Self>, client: C, is_tls: bool) -> impl Duplex + use<C> {
        let mut log = self.0.lock();
        let (round, index) = (log.round, log.transcripts.len());
        if log.has_room_for(CONNECTION_BYTES) {
            log.transcripts.push(Transcript { is_tls, ..Transcript::default() });
        }
        let adding_to = |side: fn(&mut Transcript) -> &mut Vec<u8>| {
            let traffic = Arc::clone(self);
            move |bytes: &[u8]| {
                let mut log = traffic.0.lock();
                if log.round == round && log.has_room_for(bytes.len()) {
                    side(&mut log.transcripts[index]).extend(bytes);
                }
            }
        };
        InspectWriter::new(
            InspectReader::new(client, adding_to(|one| &mut one.sent)),
            adding_to(|one| &mut one.received),
        )
    }

    /// Gives all since the last time, or `None` if that was over [`MAX_TRAFFIC_BYTES`].
    pub fn take(&self) -> Option<Vec<Transcript>> {
        let mut log = self.0.lock();
        let next = Log { round: log.round + 1, ..Log::default() };
        let taken = std::mem::replace(&mut *log, next);
        (taken.bytes <= MAX_TRAFFIC_BYTES).then_some(taken.transcripts)
    }
}

impl Log {
    fn has_room_for(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        self.bytes <= MAX_TRAFFIC_BYTES
    }
}
