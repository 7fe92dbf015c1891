//! Calls that change something: their order in a turn, and when they are safe to repeat.

mod order;
mod retry;
