//! Calls one forge's API, and no other address.

use std::time::Duration;

use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Method, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::{Address, Error, Kind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(20);
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MOST_TRIES: usize = 4;
const LARGEST_ANSWER: usize = 64 << 20;
const MOST_PAGES: usize = 200;

pub(crate) struct Client<'a> {
    http: reqwest::Client,
    pub(crate) address: &'a Address,
    token: Option<&'a str>,
}

struct Answer {
    status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl<'a> Client<'a> {
    pub(crate) fn new(address: &'a Address, token: Option<&'a str>) -> Result<Client<'a>, Error> {
        if token.is_some_and(|token| !token.chars().all(|c| c.is_ascii_graphic())) {
            return Err(Error::new(
                "the token holds a space or a character that no token has; copy it again",
            ));
        }
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("gdd/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(READ_TIMEOUT);
        if address.is_on_this_machine() {
            builder = builder.no_proxy();
        }
        if address.site().starts_with("http:") {
            // Loading the system's certificates fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        let http = builder.build();
        Ok(Client {
            http: http
                .map_err(|error| Error::new(format!("cannot set up HTTP: {}", cause(error))))?,
            address,
            token,
        })
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.call(&(self.address.api() + path), None).await
    }

    pub(crate) async fn post(&self, path: &str, body: &Value) -> Result<Value, Error> {
        self.call(&(self.address.api() + path), Some(body)).await
    }

    /// Every page of a list. Pages are asked for by number, so no `Link` header is ever followed,
    /// and until one is empty, because a server may make them smaller than was asked.
    pub(crate) async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, Error> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let size = match self.address.kind() {
            Kind::GitHub | Kind::GitLab => "per_page=100",
            Kind::Gitea => "limit=50",
        };
        let mut rows = Vec::new();
        for number in 1..=MOST_PAGES {
            let page: Vec<T> = self
                .get(&format!("{path}{joint}{size}&page={number}"))
                .await?;
            if page.is_empty() {
                return Ok(rows);
            }
            rows.extend(page);
        }
        Err(Error::new(format!(
            "the request has over {MOST_PAGES} pages of comments, so what is posted already cannot be told"
        )))
    }

    /// Posts the body, or gets the URL if there is none. A write is sent again only after an
    /// answer which shows that it did nothing.
    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        url: &str,
        body: Option<&Value>,
    ) -> Result<T, Error> {
        let site = self.address.site();
        let mut url = Url::parse(url).map_err(|error| Error::new(error.to_string()))?;
        let mut tries = 0;
        loop {
            tries += 1;
            let retry = body.is_none().then_some(Duration::from_secs(1));
            let (problem, pause) = match self.send(&url, body).await {
                Err(problem) => (format!("no answer from {site}: {problem}"), retry),
                Ok(answer) => match (answer.status, answer.rate_limit()) {
                    (200..=299, _) => return self.parse(&answer),
                    (301 | 307 | 308, _) => {
                        url = self.redirected(&url, &answer)?;
                        (
                            format!("{site} redirects in a circle"),
                            Some(Duration::ZERO),
                        )
                    }
                    (_, Some(wait)) => {
                        let seconds = wait.as_secs();
                        let problem = format!("{site} limits calls; try again in {seconds} s");
                        (problem, Some(wait).filter(|wait| *wait <= LONGEST_PAUSE))
                    }
                    (500.., _) => (self.complaint(&answer), retry),
                    (status, _) => return Err(Error::refused(status, self.complaint(&answer))),
                },
            };
            match pause.filter(|_| tries < MOST_TRIES) {
                Some(Duration::ZERO) => {}
                Some(pause) => {
                    log::warn!("{}; gdd tries again", self.without_token(&problem));
                    tokio::time::sleep(pause).await;
                }
                None => return Err(Error::new(self.without_token(&problem))),
            }
        }
    }

    async fn send(&self, url: &Url, body: Option<&Value>) -> Result<Answer, String> {
        let method = body.map_or(Method::GET, |_| Method::POST);
        let mut request = self.http.request(method, url.clone());
        if let Some(token) = self.token {
            request = request.bearer_auth(token);
        }
        if let Some(body) = body {
            request = request.json(body).timeout(WRITE_TIMEOUT);
        }
        let mut response = request.send().await.map_err(cause)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(cause)? {
            body.extend_from_slice(&chunk);
            if body.len() > LARGEST_ANSWER {
                return Err("it sent more than 64 MiB".to_owned());
            }
        }
        Ok(Answer {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body,
        })
    }

    fn parse<T: DeserializeOwned>(&self, answer: &Answer) -> Result<T, Error> {
        serde_json::from_slice(&answer.body).map_err(|error| {
            let api = self.address.api();
            let problem = self.without_token(&error.to_string());
            Error::new(format!(
                "{api} does not answer as this kind of forge does ({problem:.200}); check its address and its kind"
            ))
        })
    }

    /// A renamed repository redirects within its forge. The token must not follow anywhere else.
    fn redirected(&self, from: &Url, answer: &Answer) -> Result<Url, Error> {
        let to = answer.header(LOCATION.as_str());
        let to = to.and_then(|location| from.join(location).ok());
        to.filter(|to| to.origin() == from.origin()).ok_or_else(|| {
            let site = self.address.site();
            Error::new(format!(
                "{site} redirects to another address, where gdd does not follow; use the forge's present URL"
            ))
        })
    }

    fn complaint(&self, answer: &Answer) -> String {
        let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        let mut complaint = format!("{} answered {}", self.address.site(), answer.status);
        for key in ["message", "error", "errors"] {
            let said = match &body[key] {
                Value::Null => continue,
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            let said = crate::markdown::plain_line(&self.without_token(&said), 300);
            complaint += &format!(": {said}");
        }
        complaint
    }

    fn without_token(&self, text: &str) -> String {
        match self.token {
            Some(token) => text.replace(token, "[redacted]"),
            None => text.to_owned(),
        }
    }
}

impl Answer {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// How long to wait, if the call was refused for coming too soon. GitHub says that with a 403.
    fn rate_limit(&self) -> Option<Duration> {
        let number = |name: &str| self.header(name)?.parse::<u64>().ok();
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let reset = ["x-ratelimit", "ratelimit"].iter().find_map(|prefix| {
            number(&format!("{prefix}-remaining")).filter(|left| *left == 0)?;
            Some(
                number(&format!("{prefix}-reset"))?
                    .saturating_sub(now)
                    .max(1),
            )
        });
        let stated = (number(RETRY_AFTER.as_str()).or(reset)).map(Duration::from_secs);
        let names_limit = || String::from_utf8_lossy(&self.body).contains("rate limit");
        let is_limited =
            self.status == 429 || (self.status == 403 && (stated.is_some() || names_limit()));
        is_limited.then(|| stated.unwrap_or(LONGEST_PAUSE))
    }
}

/// The innermost cause, which is the one that says what happened.
fn cause(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.last().unwrap_or(error).to_string()
}
