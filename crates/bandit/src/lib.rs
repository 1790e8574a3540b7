//! Learns which delegate and model tier serves an agent best.
