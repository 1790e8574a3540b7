use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// A scripted model API on loopback. It gives its replies in order, and repeats the last.
#[derive(Debug)]
pub struct FakeApi {
    url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

/// A request that a [`FakeApi`] got.
#[derive(Debug, Clone)]
pub struct Received {
    /// The method and the path, such as `POST /v1/messages`.
    pub line: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    /// Null if there was none.
    pub body: Value,
}

/// One reply of a [`FakeApi`].
#[derive(Debug, Clone)]
pub struct Reply {
    status: u16,
    headers: String,
    body: String,
    end: End,
}

#[derive(Debug, Clone, Copy)]
enum End {
    Close,
    Stall,
    Repeat,
}

impl Reply {
    /// Any body.
    pub fn raw(status: u16, content_type: &str, body: impl ToString) -> Reply {
        Reply {
            status,
            headers: format!("content-type: {content_type}\r\n"),
            body: body.to_string(),
            end: End::Close,
        }
    }

    /// A JSON body.
    pub fn json(status: u16, body: Value) -> Reply {
        Reply::raw(status, "application/json", body)
    }

    /// A finished chat completion.
    pub fn chat(text: &str) -> Reply {
        let choice = json!({"message": {"content": text}, "finish_reason": "stop"});
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 20});
        Reply::json(
            200,
            json!({"model": "served", "choices": [choice], "usage": usage}),
        )
    }

    /// Server-sent events.
    pub fn events(events: &[Value]) -> Reply {
        let lines: Vec<String> = events
            .iter()
            .map(|event| format!(": ping\r\ndata: {event}\r\n\r\n"))
            .collect();
        Reply::raw(200, "text/event-stream", lines.concat())
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Reply {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    /// Keeps the connection open after the body, until the client leaves.
    pub fn then_stall(self) -> Reply {
        Reply {
            end: End::Stall,
            ..self
        }
    }

    /// Sends the body again and again, until the client leaves.
    pub fn endlessly(self) -> Reply {
        Reply {
            end: End::Repeat,
            ..self
        }
    }
}

impl FakeApi {
    /// Starts serving on a free port.
    pub fn start(replies: impl IntoIterator<Item = Reply>) -> FakeApi {
        let replies: Vec<Reply> = replies.into_iter().collect();
        FakeApi::answering(move |received| replies[received.len().min(replies.len()) - 1].clone())
    }

    /// The same with replies that depend on the requests so far, of which the last is to be answered.
    pub fn answering(answer: impl Fn(&[Received]) -> Reply + Send + Sync + 'static) -> FakeApi {
        let answer = Arc::new(answer);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let api = FakeApi {
            url: format!("http://{}", listener.local_addr().unwrap()),
            received: Arc::default(),
        };
        let received = Arc::clone(&api.received);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (answer, received) = (Arc::clone(&answer), Arc::clone(&received));
                std::thread::spawn(move || serve(stream, &*answer, &received));
            }
        });
        api
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The requests so far.
    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

fn serve(
    mut stream: TcpStream,
    answer: &dyn Fn(&[Received]) -> Reply,
    received: &Mutex<Vec<Received>>,
) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let mut lines = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let line = lines
        .next()
        .ok_or(io::ErrorKind::UnexpectedEof)?
        .replace(" HTTP/1.1", "");
    let header = |line: String| {
        line.split_once(": ")
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let headers: BTreeMap<String, String> = lines.filter_map(header).collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |it| it.parse().unwrap())
    ];
    reader.read_exact(&mut body)?;
    let reply = {
        let mut received = received.lock().unwrap();
        let body = serde_json::from_slice(&body).unwrap_or_default();
        received.push(Received {
            line,
            headers,
            body,
        });
        answer(&received)
    };
    let Reply {
        status,
        headers,
        body,
        end,
    } = reply;
    write!(
        stream,
        "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}"
    )?;
    match end {
        End::Close => Ok(()),
        End::Stall => reader.read_to_end(&mut Vec::new()).map(drop),
        End::Repeat => loop {
            stream.write_all(body.as_bytes())?;
        },
    }
}
