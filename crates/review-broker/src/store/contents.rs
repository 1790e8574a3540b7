//! Bytes that are stored once, under their SHA-256.
//!
//! SQLite has one writer. So that a large diff keeps no other writer waiting, its bytes are cut
//! into pieces and stored in many short transactions, ahead of the one that stores the diff.

use std::borrow::Cow;
use std::time::Duration;

use rusqlite::{Connection, params};

use super::sql::{Result, select};
use crate::Error;

/// The most bytes in a row, and about the most in a transaction.
pub(super) const PIECE: usize = 1 << 20;
/// Longer than a writer in another process sleeps between its tries.
const TURN_FOR_OTHERS: Duration = Duration::from_millis(2);

pub(super) struct Piece<'a> {
    key: Cow<'a, str>,
    bytes: &'a [u8],
}

/// The rows for one content: `HASH` if it fits in one, else `HASH.0000`, `HASH.0001` and so on.
pub(super) fn pieces<'a>(sha256: &'a str, bytes: &'a [u8]) -> Vec<Piece<'a>> {
    if bytes.len() <= PIECE {
        let key = sha256.into();
        return vec![Piece { key, bytes }];
    }
    let piece = |(n, bytes)| Piece {
        key: format!("{sha256}.{n:04}").into(),
        bytes,
    };
    bytes.chunks(PIECE).enumerate().map(piece).collect()
}

pub(super) fn add(db: &Connection, pieces: &[Piece<'_>]) -> Result<()> {
    let mut add = db.prepare_cached("INSERT OR IGNORE INTO contents VALUES (?1, ?2)")?;
    for piece in pieces {
        add.execute(params![piece.key, piece.bytes])?;
    }
    Ok(())
}

/// Stores the pieces a few at a time, and returns true; or none, if they are few altogether.
///
/// If no diff comes to name them, they wait for the next one that does.
pub(super) fn add_ahead(
    pieces: &[Piece<'_>],
    write: impl Fn(&[Piece<'_>]) -> Result<(), Error>,
) -> Result<bool, Error> {
    let mut load = 0;
    let batches = pieces.split_inclusive(|piece| {
        load += piece.bytes.len();
        let is_full = load >= PIECE;
        load %= PIECE;
        is_full
    });
    let batches: Vec<_> = batches.collect();
    if batches.len() < 2 {
        return Ok(false);
    }
    for batch in batches {
        write(batch)?;
        std::thread::sleep(TURN_FOR_OTHERS);
    }
    Ok(true)
}

pub(super) fn get(db: &Connection, sha256: &str) -> Result<Vec<u8>> {
    let whole = "SELECT bytes FROM contents WHERE sha256 = ?1";
    if let Some(bytes) = select(db, whole, [sha256], |row| row.get())?.pop() {
        return Ok(bytes);
    }
    let cut = "SELECT bytes FROM contents WHERE sha256 > ?1 || '.' AND sha256 < ?1 || '/'
               ORDER BY sha256";
    let mut bytes = Vec::new();
    select(db, cut, [sha256], |row| {
        bytes.append(&mut row.get()?);
        Ok(())
    })?;
    // A lost piece would go unnoticed otherwise.
    if gdd_diff::sha256(&bytes) != sha256 {
        return Err(Error::storage(format!("the stored content {sha256:.12} is damaged")).into());
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;
    use gdd_diff::sha256;

    fn content(length: usize) -> (String, Vec<u8>) {
        let bytes: Vec<u8> = (0..length).map(|at| (at % 251) as u8).collect();
        (sha256(&bytes), bytes)
    }

    #[test]
    fn contents_of_any_length_read_back_whole() {
        let store = Store::in_memory().unwrap();
        for length in [0, 1, PIECE, PIECE + 1, 3 * PIECE] {
            let (hash, bytes) = content(length);
            let pieces = pieces(&hash, &bytes);
            assert_eq!(
                add_ahead(&pieces, |batch| store.write(|db| add(db, batch))).unwrap(),
                length > PIECE
            );
            if length <= PIECE {
                store.write(|db| add(db, &pieces)).unwrap();
            }
            assert!(store.read(|db| get(db, &hash)).unwrap() == bytes);
        }
    }

    #[test]
    fn a_content_that_was_cut_short_is_refused_until_it_is_stored_again() {
        let store = Store::in_memory().unwrap();
        let (hash, bytes) = content(3 * PIECE);
        let pieces = pieces(&hash, &bytes);
        add_ahead(&pieces[..2], |batch| store.write(|db| add(db, batch))).unwrap();
        let refusal = store.read(|db| get(db, &hash)).map(drop).unwrap_err();
        assert!(refusal.to_string().contains("is damaged"), "{refusal}");
        add_ahead(&pieces, |batch| store.write(|db| add(db, batch))).unwrap();
        assert!(store.read(|db| get(db, &hash)).unwrap() == bytes);
    }
}
