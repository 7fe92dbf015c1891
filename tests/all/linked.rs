//! A component that links a shared library, as a Python guest links its interpreter.

use std::path::{Path, PathBuf};

use crate::handmade::wasm;

/// Its tools are `count`, which gives `own` plus how often it has run, `variables`, which counts its environment,
/// `started`, which gives what `on_start` left at address 16, `grow`, which asks for 2 MiB more, and `spin`.
#[derive(Clone, Copy)]
pub(crate) struct Linked<'a> {
    pub(crate) own: i32,
    /// The library's size, by which the host judges how long it takes to compile.
    pub(crate) library_bytes: usize,
    /// More items for the library, and for the component.
    pub(crate) in_library: &'a str,
    pub(crate) in_component: &'a str,
    pub(crate) on_start: &'a str,
}

impl Default for Linked<'_> {
    fn default() -> Self {
        Self { own: 0, library_bytes: 128 << 10, in_library: "", in_component: "", on_start: "" }
    }
}

impl Linked<'_> {
    /// It holds 2 MiB of memory from the start.
    pub(crate) fn build(self) -> Vec<u8> {
        let Self { own, library_bytes, in_library, in_component, on_start } = self;
        let padding = "x".repeat(library_bytes);
        let lifted = ["count", "variables", "started", "grow", "spin"]
            .map(|name| format!(r#"(func (export "{name}") (result s32) (canon lift (core func $app "{name}")))"#))
            .concat();
        wasm(&format!(
            r#"(component
                (import "wasi:cli/environment@0.2.0" (instance $environment
                    (export "get-environment" (func (result (list (tuple string string)))))))
                {in_component}
                (core module $main
                    (memory (export "memory") 32)
                    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024)))
                (core module $library
                    (@custom "dylink.0" (before first) "")
                    (import "env" "memory" (memory 1))
                    (global $runs (export "runs") (mut i32) (i32.const 0))
                    (func (export "next") (result i32)
                        (global.set $runs (i32.add (global.get $runs) (i32.const 1)))
                        (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (global.get $runs)))
                        (i32.load (i32.const 0)))
                    {in_library}
                    (@custom "padding" "{padding}"))
                (core module $app
                    (import "env" "memory" (memory 1))
                    (import "library" "next" (func $next (result i32)))
                    (import "host" "environment" (func $environment (param i32)))
                    (func $variables (export "variables") (result i32)
                        (call $environment (i32.const 8))
                        (i32.load (i32.const 12)))
                    (func (export "count") (result i32) (i32.add (call $next) (i32.const {own})))
                    (func (export "started") (result i32) (i32.load (i32.const 16)))
                    (func (export "grow") (result i32) (memory.grow (i32.const 32)))
                    (func (export "spin") (result i32) (loop (br 0)) (i32.const 0))
                    (func $start (local $turns i32) {on_start})
                    (start $start))
                (core instance $main (instantiate $main))
                (alias core export $main "memory" (core memory $memory))
                (alias core export $main "realloc" (core func $realloc))
                (core func $lowered
                    (canon lower (func $environment "get-environment") (memory $memory) (realloc $realloc)))
                (core instance $library (instantiate $library (with "env" (instance $main))))
                (core instance $app (instantiate $app
                    (with "env" (instance $main))
                    (with "library" (instance $library))
                    (with "host" (instance (export "environment" (func $lowered))))))
                {lifted})"#
        ))
    }
}

/// The entries of `cache` that end in `.toolcell-{kind}`.
pub(crate) fn entries(cache: &Path, kind: &str) -> Vec<PathBuf> {
    let paths = cache.read_dir().unwrap().map(|file| file.unwrap().path());
    let is_entry = |path: &PathBuf| !path.file_name().unwrap().to_string_lossy().starts_with('.');
    paths.filter(is_entry).filter(|path| path.extension() == Some(format!("toolcell-{kind}").as_ref())).collect()
}
