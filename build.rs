//! Links the tools that are called most often at a fixed address.
//!
//! A position-independent program patches every pointer in its tables each time it starts. The
//! Unicode tables of the regex crates hold thousands, which costs a fifth of a `nightlog` call. The
//! price is that these programs' own code is not at a random address; their stack, heap and shared
//! libraries still are. `deadman`, which talks to the network, is not among them.

use std::env;

const SHORT_LIVED_TOOLS: [&str; 3] = ["nightlog", "nighthook", "runaway-guard"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = env::var("TARGET").unwrap_or_default();
    let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    // macOS and static linking take other flags.
    if target.ends_with("-linux-gnu") && !features.contains("crt-static") {
        for tool in SHORT_LIVED_TOOLS {
            println!("cargo::rustc-link-arg-bin={tool}=-no-pie");
        }
    }
}
