//! Helpers that know nothing of floating point: files, names, child processes and cancellation.

mod cancellation;
pub mod files;
pub mod names;
pub mod simd;
#[allow(unsafe_code)]
pub mod subprocess;
pub mod trace;

use sha2::{Digest, Sha256};

pub use cancellation::CancellationToken;
pub(crate) use cancellation::{POLL_INTERVAL, run_polled};

/// The first 128 bits of SHA-256 over `pieces` and their lengths, in hex.
pub fn compute_digest(pieces: &[&[u8]]) -> String {
    let add_piece =
        |hasher: Sha256, piece: &&[u8]| hasher.chain_update((piece.len() as u64).to_le_bytes()).chain_update(piece);
    hex::encode(&pieces.iter().fold(Sha256::new(), add_piece).finalize()[..16])
}

/// `word` as it must be typed in a shell.
pub fn quote_for_shell(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "+,-./:=@_".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
