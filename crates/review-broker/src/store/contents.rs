//! Bytes that are stored once, under their SHA-256, and where possible as edits to an earlier
//! version of their file.
//!
//! SQLite has one writer. So that a large diff keeps no other writer waiting, its bytes are packed
//! outside the lock, and stored in many short transactions ahead of the one that stores the diff.
//!
//! A piece is added only while its base is whole, and a base is deleted only after all that rests
//! on it. Each piece stands alone, so two writers may each store some pieces of one content.

use std::borrow::Cow;
use std::collections::HashMap;

use flate2::Compression;
use rusqlite::{Connection, params};

use super::Store;
use super::packing::{self, Base, LARGEST_BASE, PIECE, SMALLEST};
use super::sql::{Fault, Result, select};
use crate::Error;

/// Reading a content unpacks at most this many earlier versions, and about this many bytes.
const LONGEST_CHAIN: usize = 32;
const MOST_CHAIN_BYTES: usize = 64 << 20;
/// The earlier versions of a smaller file are soon read.
const SMALL_FILE: usize = 64 << 10;
/// A larger change is compressed for speed, and not for size.
const LARGE_CHANGE: usize = 8 << 20;

/// Some bytes, and their hash.
#[derive(Clone, Copy)]
pub(super) struct Content<'a> {
    pub(super) sha256: &'a str,
    pub(super) bytes: &'a [u8],
}

/// A content to store, with what it may resemble.
pub(super) struct Arriving<'a> {
    pub(super) content: Content<'a>,
    /// The version that it replaces, which comes earlier in the same list.
    pub(super) replaces: Option<Content<'a>>,
    pub(super) path: Option<&'a str>,
}

/// One row, ready to be written.
#[derive(Debug)]
pub(super) struct Piece {
    sha256: String,
    number: usize,
    size: usize,
    /// The base's hash and size.
    base: Option<(String, usize)>,
    bytes: Vec<u8>,
}

/// How a content will be stored.
enum Plan<'a> {
    Stored,
    Whole,
    Against {
        sha256: String,
        bytes: Cow<'a, [u8]>,
        depth: usize,
    },
}

/// Packs what is not stored yet, and writes it a mebibyte at a time. Returns the last pieces, which
/// are too few for a transaction of their own.
///
/// If no diff comes to name what was written, it waits for the next one that does, or for a prune.
pub(super) fn add_ahead(store: &Store, arriving: &[Arriving<'_>]) -> Result<Vec<Piece>, Error> {
    let total: usize = arriving.iter().map(|next| next.content.bytes.len()).sum();
    let level = if total > LARGE_CHANGE {
        Compression::fast()
    } else {
        Compression::default()
    };
    let mut depths = HashMap::new();
    let mut waiting = Vec::new();
    let mut load = 0;
    for next in arriving {
        let content = next.content;
        let choose = |db: &Connection| plan(db, next, &depths);
        let plan = match content.bytes.len() {
            _ if depths.contains_key(content.sha256) => Plan::Stored,
            ..SMALLEST => Plan::Whole,
            SMALLEST..SMALL_FILE => store.read_small(choose)?,
            _ => store.read(choose)?,
        };
        let (base, depth) = match &plan {
            Plan::Stored => continue,
            Plan::Whole => (None, 0),
            Plan::Against {
                sha256,
                bytes,
                depth,
            } => (Some(Content { sha256, bytes }), depth + 1),
        };
        depths.insert(content.sha256, depth);
        for piece in pieces(content, base, level) {
            load += piece.bytes.len();
            waiting.push(piece);
            if load >= PIECE {
                store.write_and_yield(|db| add(db, &waiting))?;
                waiting.clear();
                load = 0;
            }
        }
    }
    Ok(waiting)
}

/// `depths` has the contents that this change has packed so far.
fn plan<'a>(
    db: &Connection,
    next: &Arriving<'a>,
    depths: &HashMap<&str, usize>,
) -> Result<Plan<'a>> {
    let size = next.content.bytes.len();
    if depth(db, next.content.sha256, size)?.is_some() {
        return Ok(Plan::Stored);
    }
    let earlier = match (next.replaces, next.path) {
        (Some(replaced), _) => Some((replaced.sha256.to_owned(), replaced.bytes.len())),
        (None, Some(path)) => latest_version(db, path)?,
        (None, None) => None,
    };
    let Some((sha256, base_size)) = earlier else {
        return Ok(Plan::Whole);
    };
    let depth = match depths.get(sha256.as_str()) {
        Some(depth) => Some(*depth),
        None => depth(db, &sha256, base_size)?,
    };
    let longest = LONGEST_CHAIN.min(MOST_CHAIN_BYTES / size.max(base_size).max(1));
    let Some(depth) = depth.filter(|depth| *depth < longest && base_size <= LARGEST_BASE) else {
        return Ok(Plan::Whole);
    };
    let bytes = match next.replaces {
        Some(replaced) => replaced.bytes.into(),
        // Damage to an old version is no reason to refuse a new one.
        None => match find(db, &sha256, None) {
            Ok(Some(bytes)) => bytes.into(),
            Ok(None) | Err(Fault::Refused(_)) => return Ok(Plan::Whole),
            Err(fault) => return Err(fault),
        },
    };
    Ok(Plan::Against {
        sha256,
        bytes,
        depth,
    })
}

/// The hash and size of the version that the last diff of this path left, if that is stored.
fn latest_version(db: &Connection, path: &str) -> Result<Option<(String, usize)>> {
    let sql = "SELECT lower(hex(sha256)), size FROM packed_contents WHERE piece = 0 AND sha256 = (
                   SELECT unhex(substr(after, -64)) FROM steps WHERE path = ?1 ORDER BY id DESC LIMIT 1)";
    Ok(select(db, sql, [path], |row| {
        Ok((row.get()?, row.get::<u32>()? as usize))
    })?
    .pop())
}

fn piece_count(size: usize) -> usize {
    size.div_ceil(PIECE).max(1)
}

fn pieces(
    content: Content<'_>,
    base: Option<Content<'_>>,
    level: Compression,
) -> impl Iterator<Item = Piece> {
    let index = base.map(|base| Base::new(base.bytes));
    let size = content.bytes.len();
    (0..piece_count(size)).map(move |number| {
        let part = &content.bytes[number * PIECE..size.min((number + 1) * PIECE)];
        let bytes = packing::pack(part, index.as_ref(), level);
        let base = base.filter(|_| packing::needs_base(&bytes));
        Piece {
            sha256: content.sha256.to_owned(),
            number,
            size,
            base: base.map(|base| (base.sha256.to_owned(), base.bytes.len())),
            bytes,
        }
    })
}

/// Stores each piece whose base is still there.
fn add(db: &Connection, pieces: &[Piece]) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO packed_contents (sha256, piece, size, depth, base, bytes)
               VALUES (unhex(?1), ?2, ?3, ?4, unhex(?5), ?6)";
    for piece in pieces {
        let depth = match &piece.base {
            Some((base, size)) => depth(db, base, *size)?.map(|depth| depth + 1),
            None => Some(0),
        };
        if let Some(depth) = depth.filter(|depth| *depth <= LONGEST_CHAIN) {
            let [number, size, depth] = [piece.number, piece.size, depth].map(|count| count as i64);
            let base = piece.base.as_ref().map(|(sha256, _)| sha256);
            let values = params![piece.sha256, number, size, depth, base, piece.bytes];
            db.prepare_cached(sql)?.execute(values)?;
        }
    }
    Ok(())
}

/// Stores the last pieces, and then whatever is still missing, as it may be after a prune that ran
/// since [`add_ahead`].
pub(super) fn complete(db: &Connection, last: &[Piece], arriving: &[Arriving<'_>]) -> Result<()> {
    add(db, last)?;
    for Arriving { content, .. } in arriving {
        if depth(db, content.sha256, content.bytes.len())?.is_none() {
            pieces(*content, None, Compression::fast()).try_for_each(|piece| add(db, &[piece]))?;
        }
    }
    Ok(())
}

/// How many versions a content of this size rests on. `None` unless all of it is stored.
fn depth(db: &Connection, sha256: &str, size: usize) -> Result<Option<usize>> {
    let packed =
        "SELECT count(*), ifnull(max(depth), 0) FROM packed_contents WHERE sha256 = unhex(?1)";
    let (count, depth): (u32, u32) =
        (db.prepare_cached(packed)?).query_row([sha256], |row| row.try_into())?;
    if count as usize == piece_count(size) {
        return Ok(Some(depth as usize));
    }
    let plain = "SELECT sum(length(bytes)) FROM contents WHERE sha256 >= ?1 AND sha256 < ?1 || '/'";
    let stored: Option<i64> = db
        .prepare_cached(plain)?
        .query_row([sha256], |row| row.get(0))?;
    Ok((stored == Some(size as i64)).then_some(0))
}

/// A content, or `None` if it was never stored or has been pruned. `at_hand` spares reading its
/// base again.
pub(super) fn find(
    db: &Connection,
    sha256: &str,
    at_hand: Option<Content<'_>>,
) -> Result<Option<Vec<u8>>> {
    match read(db, sha256, at_hand, LONGEST_CHAIN)? {
        Some(bytes) if gdd_diff::sha256(&bytes) != sha256 => Err(damaged(sha256)),
        found => Ok(found),
    }
}

/// A content that a diff holds, and that must therefore be there.
pub(super) fn get(db: &Connection, sha256: &str, at_hand: Option<Content<'_>>) -> Result<Vec<u8>> {
    find(db, sha256, at_hand)?.ok_or_else(|| damaged(sha256))
}

pub(super) fn damaged(sha256: &str) -> Fault {
    Error::storage(format!("the stored content {sha256:.12} is damaged")).into()
}

fn read(
    db: &Connection,
    sha256: &str,
    at_hand: Option<Content<'_>>,
    links_left: usize,
) -> Result<Option<Vec<u8>>> {
    let sql = "SELECT size, lower(hex(base)), bytes FROM packed_contents WHERE sha256 = unhex(?1)
               ORDER BY piece";
    let rows: Vec<(u32, String, Vec<u8>)> = select(db, sql, [sha256], |row| {
        Ok((row.get()?, row.get()?, row.get()?))
    })?;
    if rows
        .first()
        .is_none_or(|(size, ..)| rows.len() != piece_count(*size as usize))
    {
        return read_plain(db, sha256);
    }
    let mut bytes = Vec::new();
    let mut last_base = (String::new(), Cow::Borrowed(&[][..]));
    for (_, base, packed) in rows {
        if !base.is_empty() && base != last_base.0 {
            let base_bytes = match (at_hand, links_left.checked_sub(1)) {
                (Some(known), _) if known.sha256 == base => Some(known.bytes.into()),
                (_, Some(left)) => read(db, &base, at_hand, left)?.map(Cow::Owned),
                (_, None) => None,
            };
            last_base = (base, base_bytes.ok_or_else(|| damaged(sha256))?);
        }
        bytes.extend(packing::unpack(&packed, &last_base.1).ok_or_else(|| damaged(sha256))?);
    }
    Ok(Some(bytes))
}

/// A content as format 1 stored it: under `HASH`, or cut into `HASH.0000`, `HASH.0001` and so on.
fn read_plain(db: &Connection, sha256: &str) -> Result<Option<Vec<u8>>> {
    let sql =
        "SELECT bytes FROM contents WHERE sha256 >= ?1 AND sha256 < ?1 || '/' ORDER BY sha256";
    let mut bytes = Vec::new();
    let rows = select(db, sql, [sha256], |row| {
        bytes.append(&mut row.get()?);
        Ok(())
    })?;
    Ok((!rows.is_empty()).then_some(bytes))
}

#[cfg(test)]
mod tests {
    use gdd_diff::sha256;

    use super::*;

    /// Bytes that do not compress, in lines.
    fn noise(length: usize) -> Vec<u8> {
        let mut state = length as u64 + 1;
        let next = |_| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 56) as u8
        };
        (0..length).map(next).collect()
    }

    /// Stores a change from one version to another. `meanwhile` runs before the last transaction.
    fn store_change(store: &Store, versions: [&[u8]; 2], meanwhile: &str) -> [String; 2] {
        let hashes = versions.map(sha256);
        let [before, after] = [0, 1].map(|side| Content {
            sha256: &hashes[side],
            bytes: versions[side],
        });
        let arriving =
            [(before, None), (after, Some(before))].map(|(content, replaces)| Arriving {
                content,
                replaces,
                path: None,
            });
        let last = add_ahead(store, &arriving).unwrap();
        assert!(last.iter().map(|piece| piece.bytes.len()).sum::<usize>() < PIECE);
        store.write(|db| Ok(db.execute_batch(meanwhile)?)).unwrap();
        store.write(|db| complete(db, &last, &arriving)).unwrap();
        for (hash, bytes) in hashes.iter().zip(versions) {
            assert!(store.read(|db| get(db, hash, None)).unwrap() == bytes);
        }
        hashes
    }

    fn number(store: &Store, sql: &str) -> usize {
        let found = store.read(|db| Ok(db.query_row(sql, [], |row| row.get::<_, u32>(0))?));
        found.unwrap() as usize
    }

    #[test]
    fn contents_of_any_length_read_back_and_an_edit_takes_little() {
        for length in [0, 1, PIECE, PIECE + 1, 3 * PIECE] {
            let store = Store::in_memory().unwrap();
            let before = noise(length);
            store_change(&store, [&before, &[b"A line\n", &before[..]].concat()], "");
            let stored = number(&store, "SELECT sum(length(bytes)) FROM packed_contents");
            assert!(stored < length + 10_000, "{stored} for {length}");
        }
    }

    #[test]
    fn what_is_deleted_while_a_change_arrives_is_stored_again() {
        let before = noise(2 * PIECE);
        let after = [&before[..], b"\nA line\n"].concat();
        for lost in ["true", "piece = 1"] {
            let deletion = format!("DELETE FROM packed_contents WHERE {lost}");
            store_change(&Store::in_memory().unwrap(), [&before, &after], &deletion);
        }
    }

    #[test]
    fn chains_are_bounded() {
        let store = Store::in_memory().unwrap();
        let mut before = noise(5_000);
        for edit in 0..2 * LONGEST_CHAIN + 1 {
            let after = [format!("Edit {edit}\n").as_bytes(), &before].concat();
            store_change(&store, [&before, &after], "");
            before = after;
        }
        assert_eq!(
            number(&store, "SELECT max(depth) FROM packed_contents"),
            LONGEST_CHAIN
        );
        assert_eq!(
            number(
                &store,
                "SELECT count(*) FROM packed_contents WHERE base IS NULL"
            ),
            2
        );
    }

    #[test]
    fn a_content_is_absent_or_damaged_and_never_wrong() {
        let store = Store::in_memory().unwrap();
        let before = noise(5_000);
        let [base, edited] = store_change(&store, [&before, &[b"New\n", &before[..]].concat()], "");
        for harm in [
            "UPDATE packed_contents SET bytes = zeroblob(5001) WHERE base IS NULL",
            "UPDATE packed_contents SET base = sha256 WHERE base IS NULL",
            "DELETE FROM packed_contents WHERE depth = 0",
        ] {
            store.write(|db| Ok(db.execute_batch(harm)?)).unwrap();
            let refusal = store
                .read(|db| find(db, &edited, None))
                .map(drop)
                .unwrap_err();
            assert!(refusal.to_string().contains("is damaged"), "{refusal}");
        }
        assert_eq!(store.read(|db| find(db, &base, None)), Ok(None));
    }
}
