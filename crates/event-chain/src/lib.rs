//! A causal, hash-linked event log in one JSONL file.
