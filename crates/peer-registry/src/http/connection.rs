//! Sends one request, and reads a reply that is one JSON value, server-sent events or JSON lines.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, Url};
use serde_json::Value;
use tokio::time::Instant;

use super::dialect::Dialect;
use super::failure;
use crate::headers::KEY_SLOT;
use crate::{Error, ErrorClass, Kind, Peer, REPLY_LIMIT};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ERROR_BODY_LIMIT: usize = 1 << 20;
const OLLAMA_PORT: u16 = 11434;

pub(super) struct Connection<'a> {
    peer: &'a Peer,
    key_header: Option<&'static str>,
    client: Client,
    base: Url,
    shown: String,
}

impl<'a> Connection<'a> {
    pub(super) fn open(peer: &'a Peer, dialect: &dyn Dialect) -> Result<Connection<'a>, Error> {
        let shown = peer.base_url().unwrap_or_default();
        let mut base = base_url(peer.full_base_url(), peer.kind()).ok_or_else(|| {
            Error::new(
                ErrorClass::BadRequest,
                format!("`{shown}` is not an http or https URL"),
            )
        })?;
        let (path, prefix) = (base.path().trim_end_matches('/'), dialect.prefix(peer));
        base.set_path(&format!(
            "{}{prefix}",
            path.strip_suffix(prefix).unwrap_or(path)
        ));

        let mut builder = Client::builder()
            .user_agent(concat!("gdd/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if is_this_machine(&base) {
            builder = builder.no_proxy();
            if base.scheme() == "http" {
                // Loading the system's certificates takes time, and fails where there are none.
                builder = builder.tls_certs_only([]);
            }
        }
        let client = builder.build().map_err(|error| {
            Error::new(
                ErrorClass::BadRequest,
                format!("cannot set up HTTP: {}", cause(error)),
            )
        })?;
        Ok(Connection {
            peer,
            key_header: dialect.key_header(peer),
            client,
            base,
            shown,
        })
    }

    /// Posts the body, or gets the path if there is none. Any status but success is an error.
    ///
    /// A key that a command printed earlier may have expired, so it is replaced once if refused.
    pub(super) async fn send(&self, path: &str, body: Option<&Value>) -> Result<Response, Error> {
        let began = Instant::now();
        let key = self.peer.current_key(None).await?;
        match self.send_with(key.as_deref(), path, body).await {
            Err(error) if error.class == ErrorClass::Auth => {
                let renewed = self.peer.current_key(Some(began)).await?;
                if renewed == key {
                    return Err(error);
                }
                self.send_with(renewed.as_deref(), path, body).await
            }
            other => other,
        }
    }

    fn headers(&self, key: Option<&str>) -> Result<HeaderMap, Error> {
        let api = &self.peer.definition().api;
        let usual = key
            .filter(|_| !api.places_key())
            .map(|key| match self.key_header {
                Some(name) => (name, key.to_owned()),
                None => ("authorization", format!("Bearer {key}")),
            });
        let version = api
            .version
            .clone()
            .map(|version| ("anthropic-version", version));
        let added = api.added_headers(self.peer.environment());
        let added =
            added.map(|(name, value)| (name, value.replace(KEY_SLOT, key.unwrap_or_default())));
        let mut headers = HeaderMap::new();
        for (name, value) in usual.into_iter().chain(version).chain(added) {
            let name = HeaderName::try_from(name).map_err(|_| {
                let variable = api.headers_env.as_deref().unwrap_or("`headers`");
                Error::new(ErrorClass::BadRequest, "a header's name is not valid")
                    .with_fix(format!("write each line of {variable} as `Name: value`"))
            })?;
            let mut value = HeaderValue::from_str(&value).map_err(|_| {
                let message = format!("the value for `{name}` holds a control character");
                Error::new(ErrorClass::Auth, message)
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }

    fn unanswered(&self, error: reqwest::Error) -> Error {
        let is_unreached = error.is_connect();
        let cause = cause(error);
        let message = format!("no reply from {}: {cause}", self.shown);
        // rustls starts every such error so, whichever system's verifier found the fault.
        if cause.starts_with("invalid peer certificate") {
            return Error::new(ErrorClass::BadRequest, message).with_fix(
                "if your own authority signed its certificate, add that to the system's store, or on Linux name its file in SSL_CERT_FILE",
            );
        }
        let lost = Error::new(ErrorClass::Transient, message);
        if is_unreached {
            return lost
                .with_fix("check that the server is running, and that its address is right");
        }
        lost
    }

    async fn send_with(
        &self,
        key: Option<&str>,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response, Error> {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            url.query_pairs_mut().append_pair(name, value);
        }
        let request = match body {
            Some(body) => self.client.post(url).json(body),
            None => self.client.get(url),
        };
        let sent = request.headers(self.headers(key)?).send().await;
        let mut response = sent.map_err(|error| self.unanswered(error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let mut body = Vec::new();
        // The status is the news, so a body that stalls is not waited for.
        let _ = tokio::time::timeout(CONNECT_TIMEOUT, async {
            while let Ok(Some(chunk)) = response.chunk().await
                && body.len() < ERROR_BODY_LIMIT
            {
                body.extend_from_slice(&chunk);
            }
        })
        .await;
        Err(failure::of_response(
            response.status().as_u16(),
            response.headers(),
            &body,
        ))
    }
}

/// `OLLAMA_HOST` may lack a scheme, a host or a port.
fn base_url(text: &str, kind: Kind) -> Option<Url> {
    if text.contains("://") || kind != Kind::Ollama {
        return Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
    }
    let host = if text.starts_with(':') {
        "127.0.0.1"
    } else {
        ""
    };
    // A scheme with no default port shows whether one was written.
    let port = Url::parse(&format!("tcp://{host}{text}")).ok()?.port();
    let mut url = Url::parse(&format!("http://{host}{text}")).ok()?;
    url.set_port(port.or(Some(OLLAMA_PORT))).ok()?;
    Some(url)
}

fn is_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified())
}

/// The innermost cause, which is the telling one.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

/// Hands each JSON value of the reply to `take`, and says whether it came as a stream.
pub(super) async fn read(
    mut response: Response,
    mut take: impl FnMut(&Value) -> Result<(), Error>,
) -> Result<bool, Error> {
    let headers = response.headers().clone();
    let content_type = headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let is_events = content_type.is_some_and(|it| it.contains("event-stream"));
    let is_lines = content_type.is_some_and(|it| it.contains("ndjson"));
    let mut take = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        let value: Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|_| {
                Error::new(
                    ErrorClass::Transient,
                    format!("the reply is not JSON: {text}"),
                )
            })?;
        match &value["error"] {
            Value::Null | Value::Bool(false) => take(&value),
            _ => Err(failure::of_response(200, &headers, bytes)),
        }
    };

    let (mut pending, mut data, mut total) = (Vec::new(), Vec::new(), 0);
    loop {
        let chunk = response.chunk().await.map_err(|error| {
            Error::new(
                ErrorClass::Transient,
                format!("the reply broke off: {}", cause(error)),
            )
        })?;
        // Two newlines end whatever line and event are open.
        let bytes = chunk.as_deref().unwrap_or(b"\n\n");
        total += chunk.as_ref().map_or(0, |chunk| chunk.len());
        if total > REPLY_LIMIT {
            return Err(Error::too_long());
        }
        if !is_events && !is_lines {
            pending.extend_from_slice(bytes);
            match chunk {
                Some(_) => continue,
                None => return take(&pending).map(|()| false),
            }
        }
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            pending.extend_from_slice(piece);
            if !piece.ends_with(b"\n") {
                break;
            }
            let line = pending.trim_ascii();
            match (is_events, line.strip_prefix(b"data:")) {
                (true, Some(more)) if more.trim_ascii() == b"[DONE]" => return Ok(true),
                (true, Some(more)) => data.extend_from_slice(more),
                (true, None) if line.is_empty() && !data.is_empty() => {
                    take(&std::mem::take(&mut data))?
                }
                (false, _) if !line.is_empty() => take(line)?,
                _ => {}
            }
            pending.clear();
        }
        if chunk.is_none() {
            return Ok(true);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ollama_host_is_read_as_ollama_reads_it() {
        for (written, meant) in [
            ("box", "http://box:11434/"),
            ("box:80", "http://box/"),
            (":9000", "http://127.0.0.1:9000/"),
            ("[::1]", "http://[::1]:11434/"),
            ("https://box/ollama", "https://box/ollama"),
        ] {
            assert_eq!(base_url(written, Kind::Ollama).unwrap().as_str(), meant);
        }
        assert_eq!(base_url("box:8080", Kind::Openai), None);
    }
}
