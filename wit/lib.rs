//! Internal to toolcell: gives this folder's WIT to the crates that need it, since a published crate can hold no file
//! from outside its own folder.
#![no_std]

include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
