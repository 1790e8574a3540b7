//! The bandit and the router through their public API.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod decide;
mod policy;
mod reports;
mod router;
mod store;
mod trial;
#[path = "../../examples/regret/world.rs"]
mod world;

use std::path::PathBuf;

use gdd_bandit::{Arm, Bandit, Bin, Posterior};
use jiff::Timestamp;
use serde_json::{Value, json};

/// Written by the earlier tool.
const LEGACY: &str = include_str!("../fixtures/posterior.json");

fn fixture(name: &str) -> Value {
    let path = format!("{}/tests/fixtures/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn now() -> Timestamp {
    "2026-06-01T00:00:00Z".parse().unwrap()
}

fn arm(tier: &str) -> Arm {
    Arm::new("a", Bin::Tiny, tier)
}

/// A stored row for [`arm`], with further or other `fields`.
fn row(tier: &str, alpha: f64, beta: f64, fields: Value) -> Value {
    let mut row = json!({"agent": "a", "bin": "tiny", "tier": tier, "alpha": alpha, "beta": beta, "last_used": null, "count": 3});
    row.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    row
}

/// A file in a scratch folder.
struct Scratch {
    path: PathBuf,
    folder: tempfile::TempDir,
}

impl Scratch {
    fn missing() -> Scratch {
        let folder = tempfile::tempdir().unwrap();
        Scratch {
            path: folder.path().join("file.json"),
            folder,
        }
    }

    fn holding(content: impl AsRef<[u8]>) -> Scratch {
        let scratch = Scratch::missing();
        std::fs::write(&scratch.path, content).unwrap();
        scratch
    }

    fn with_arms(arms: &[Value]) -> Scratch {
        Scratch::holding(json!({"schema_version": "1.0.0", "arms": arms}).to_string())
    }

    fn bandit(&self) -> Bandit {
        Bandit::new(&self.path)
    }

    fn load(&self) -> Posterior {
        self.bandit().load().unwrap()
    }

    fn update(&self, arm: &Arm, reward: f64) -> Vec<String> {
        let mut bandit = self.bandit();
        bandit
            .edit(now(), |it| it.update(arm, reward, now()))
            .unwrap();
        bandit.take_warnings()
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(&self.path).unwrap()
    }

    fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes()).unwrap()
    }
}

/// Requires the same JSON, with numbers equal to within 1e-12.
#[track_caller]
fn assert_close(found: impl serde::Serialize, wanted: impl serde::Serialize) {
    fn close(a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Number(_), Value::Number(_)) => {
                (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() <= 1e-12
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| close(a, b))
            }
            (Value::Object(a), Value::Object(b)) => {
                a.len() == b.len()
                    && a.iter()
                        .all(|(key, a)| b.get(key).is_some_and(|b| close(a, b)))
            }
            _ => a == b,
        }
    }
    let (found, wanted) = (json!(found), json!(wanted));
    assert!(close(&found, &wanted), "found  {found}\nwanted {wanted}");
}
