//! Fuzzy matching and repairs forgive slips, and nothing more.
