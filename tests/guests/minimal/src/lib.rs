//! A plain component with one function, which any component host can serve. The benchmarks give it to each peer.

#![cfg(target_family = "wasm")]
#![allow(unsafe_code, missing_docs, reason = "the generated bindings")]

wit_bindgen::generate!({
    inline: "package test:minimal; world minimal { export echo: func(text: string) -> string; }",
});

struct Minimal;

impl Guest for Minimal {
    fn echo(text: String) -> String {
        text
    }
}

export!(Minimal);
