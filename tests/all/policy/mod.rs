//! Who may call what and how often, who is asked first, and what is recorded.

mod approval;
mod audit;
mod audit_faults;
mod audit_file;
mod callers;
mod clashes;
mod config;
mod fairness;
mod hints;
mod hooks;
mod rates;
mod roles;
