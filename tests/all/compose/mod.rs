//! Tools made of tools, chains, and tools that call tools.

mod chains;
mod fixed;
mod nested;
mod properties;
mod queue;
mod written;
