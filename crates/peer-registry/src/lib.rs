//! Finds coding-agent CLIs and model APIs, and asks them.
