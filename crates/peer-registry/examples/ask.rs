//! Asks one peer one question: `cargo run -p gdd-peer-registry --example ask -- codex "Why?"`.
//!
//! With no arguments, it lists the peers that this machine seems to have.
#![allow(clippy::print_stdout, reason = "an example shows its result")]

use gdd_peer_registry::{Registry, Request, Settings};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let registry = Registry::new(std::env::vars_os(), &Settings::default())?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, prompt] = arguments.as_slice() else {
        for peer in registry.peers() {
            println!("{:<12}detected: {}", peer.name(), peer.is_detected());
        }
        return Ok(());
    };
    let peer = registry.peer(name)?;
    let answer = peer.ask(&Request::new(prompt).folder(".")).await?;
    println!(
        "{}\n({:?}, {:?})",
        answer.text(),
        answer.model(),
        answer.usage()
    );
    Ok(())
}
