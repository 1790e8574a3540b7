//! Prints what a pull request is: `cargo run -p gdd-forge --example read -- URL`.
//! A private one needs a token in `FORGE_TOKEN`.
#![allow(clippy::print_stdout, reason = "an example prints")]

use gdd_forge::{Address, Forge};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::args().nth(1).ok_or("give a pull request's URL")?;
    let token = std::env::var("FORGE_TOKEN").ok();
    let request = Forge::new(Address::parse(&url)?, token).read().await?;
    println!("{:?}", request.title);
    println!("git diff {}...{}", request.base, request.head);
    Ok(())
}
