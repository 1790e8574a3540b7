//! Lets a host count, and refuse, every request that may be billed.

use std::sync::{Mutex, PoisonError};

use crate::{Answer, Call, CallEnd, Error, ErrorClass, Peer, Request};

/// Is asked before each request goes out. An [`Observer`](crate::Observer) sees one call for each
/// [`Peer::ask`]; a meter sees one for each try.
pub trait Meter: Send + Sync {
    /// Lets the request go, or refuses it. What this returns runs once when the request ends, even
    /// if it is dropped.
    fn admit(&self, call: &Call<'_>) -> Result<CallEnd, Refusal>;
}

/// Why a [`Meter`] let no request go. The caller gets an error of class [`ErrorClass::Budget`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    message: String,
    fix: String,
}

impl Refusal {
    /// The cause, and what the user can do about it.
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Refusal {
        Refusal {
            message: message.into(),
            fix: fix.into(),
        }
    }
}

/// The tries of one call, as its meter sees them. Dropping it cancels the one that is under way.
pub(crate) struct Tries<'a> {
    peer: &'a Peer,
    request: &'a Request,
    end: Mutex<Option<CallEnd>>,
}

impl<'a> Tries<'a> {
    pub(crate) fn new(peer: &'a Peer, request: &'a Request) -> Tries<'a> {
        Tries {
            peer,
            request,
            end: Mutex::default(),
        }
    }

    pub(crate) fn begin(&self) -> Result<(), Error> {
        let Some(meter) = &self.peer.meter else {
            return Ok(());
        };
        let end = meter
            .admit(&self.peer.call(self.request))
            .map_err(|refusal| {
                Error::new(ErrorClass::Budget, refusal.message).with_fix(refusal.fix)
            })?;
        *self.end.lock().unwrap_or_else(PoisonError::into_inner) = Some(end);
        Ok(())
    }

    pub(crate) fn end(&self, outcome: Result<&Answer, &Error>) {
        let end = (self.end.lock().unwrap_or_else(PoisonError::into_inner)).take();
        if let Some(end) = end {
            end(outcome);
        }
    }
}

impl Drop for Tries<'_> {
    fn drop(&mut self) {
        self.end(Err(&Error::cancelled()));
    }
}
