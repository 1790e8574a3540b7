//! Lasting guidance in Markdown cards, merged without losing a word.
