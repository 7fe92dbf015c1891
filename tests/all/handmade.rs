//! Components written in WAT, for what Rust cannot express. They compile in milliseconds.

use std::fmt::Write;

/// A loop that burns fuel far faster than time, since filling memory costs a unit a byte.
pub(crate) const BURN: &str = "(loop (memory.fill (i32.const 65536) (i32.const 0) (i32.const 65536)) (br 0))";

pub(crate) fn wasm(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

/// A plain component whose one function, `name() -> s32`, has this `body`, in a module that also holds `items`.
pub(crate) fn function(name: &str, items: &str, body: &str) -> Vec<u8> {
    wasm(&format!(
        r#"(component
            (core module $m {items} (func (export "f") (result i32) {body}))
            (core instance $i (instantiate $m))
            (func (export "{name}") (result s32) (canon lift (core func $i "f"))))"#
    ))
}

/// A plain component whose one function gives `value`.
pub(crate) fn constant(name: &str, value: i32) -> Vec<u8> {
    function(name, "", &format!("(i32.const {value})"))
}

/// A plain component of these `items`, in which `$seven` is a function that gives 7 and `$i` its core instance.
pub(crate) fn component(items: &str) -> Vec<u8> {
    wasm(&format!(
        r#"(component
            (core module $m
                (memory (export "memory") 1)
                (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 0))
                (func (export "seven") (result i32) (i32.const 7))
                (func (export "same") (param i32) (result i32) (local.get 0)))
            (core instance $i (instantiate $m))
            (func $seven (result s32) (canon lift (core func $i "seven")))
            {items})"#
    ))
}

/// A component that exports `toolcell:tool/provider`, and says whatever it is told to.
#[derive(Clone, Copy)]
pub(crate) struct Provider<'a> {
    /// Its tools.
    pub(crate) names: &'a [&'a str],
    pub(crate) input_schema: &'a str,
    pub(crate) output_schema: Option<&'a str>,
    /// Input schemas for the first tools, in place of `input_schema`.
    pub(crate) own_schemas: &'a [&'a str],
    /// What each call gives.
    pub(crate) structured: Option<&'a str>,
    /// Instructions that run when it is instantiated.
    pub(crate) on_start: &'a str,
    /// Instructions that run before it lists its tools.
    pub(crate) on_list: &'a str,
}

impl Default for Provider<'_> {
    fn default() -> Self {
        Self {
            names: &["run"],
            input_schema: r#"{"type": "object"}"#,
            output_schema: None,
            own_schemas: &[],
            structured: None,
            on_start: "",
            on_list: "",
        }
    }
}

impl Provider<'_> {
    pub(crate) fn build(self) -> Vec<u8> {
        let mut image = Image::default();
        let (input, output) = (image.text(self.input_schema), image.optional(self.output_schema));
        let mut specs = Vec::new();
        for (index, name) in self.names.iter().enumerate() {
            let [input_at, input_len] = self.own_schemas.get(index).map_or(input, |own| image.text(own));
            let [at, len] = image.text(name);
            // The name doubles as the description. The zeros are the hints and `meta`.
            specs.extend([at, len, at, len, input_at, input_len].into_iter().chain(output).chain([0; 5]));
        }
        let specs = image.words(&specs);
        let list = image.words(&[specs, self.names.len()]);
        let structured = image.optional(self.structured);
        // `ok` with its padding, no content, the structured value, and none of the rest.
        let answer = image.words(&[&[0; 4][..], &structured, &[0; 13]].concat());

        let (data, Self { on_start, on_list, .. }) = (image.escaped(), self);
        wasm(&format!(
            r#"(component
                (core module $m
                    (memory (export "memory") 16)
                    (data (i32.const 0) "{data}")
                    (func $start {on_start})
                    (start $start)
                    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 0xf0000))
                    (func (export "list") (result i32) {on_list} (i32.const {list}))
                    (func (export "call") (param i32 i32 i32 i32 i32 i32 i32) (result i32) (i32.const {answer})))
                (core instance $i (instantiate $m))
                (alias core export $i "memory" (core memory $memory))
                (alias core export $i "realloc" (core func $realloc))
                {CONTRACT})"#
        ))
    }
}

const CONTRACT: &str = r#"
    (type $hints (record (field "read-only" (option bool)) (field "destructive" (option bool))
        (field "idempotent" (option bool)) (field "open-world" (option bool))))
    (type $spec (record (field "name" string) (field "description" string) (field "input-schema" string)
        (field "output-schema" (option string)) (field "hints" $hints) (field "meta" (option string))))
    (type $call (record (field "name" string) (field "arguments" string) (field "meta" (option string))))
    (type $media (record (field "mime-type" string) (field "data" (list u8))))
    (type $body (variant (case "text" string) (case "blob" (list u8))))
    (type $embedded (record (field "uri" string) (field "mime-type" (option string)) (field "body" $body)))
    (type $link (record (field "uri" string) (field "name" string) (field "description" (option string))
        (field "mime-type" (option string))))
    (type $content (variant (case "text" string) (case "image" $media) (case "audio" $media)
        (case "embedded" $embedded) (case "link" $link)))
    (type $output (record (field "content" (list $content)) (field "structured" (option string))
        (field "tokens" (option u64)) (field "cost" (option f64)) (field "meta" (option string))))
    (type $error (record (field "message" string) (field "suggestion" (option string)) (field "retryable" bool)
        (field "meta" (option string))))
    (func $list-tools (result (list $spec)) (canon lift (core func $i "list") (memory $memory)))
    (func $call-tool (param "call" $call) (result (result $output (error $error)))
        (canon lift (core func $i "call") (memory $memory) (realloc $realloc)))
    (instance $provider
        (export "hints" (type $hints)) (export "spec" (type $spec)) (export "call" (type $call))
        (export "media" (type $media)) (export "body" (type $body)) (export "embedded-resource" (type $embedded))
        (export "resource-link" (type $link)) (export "content" (type $content)) (export "output" (type $output))
        (export "error" (type $error))
        (export "list-tools" (func $list-tools)) (export "call-tool" (func $call-tool)))
    (export "toolcell:tool/provider@1.0.0" (instance $provider))"#;

/// The start of a guest's memory, laid out by the canonical ABI.
#[derive(Default)]
struct Image(Vec<u8>);

impl Image {
    /// Adds `bytes`, and gives their address.
    fn add(&mut self, bytes: &[u8]) -> usize {
        let at = self.0.len().next_multiple_of(8);
        self.0.resize(at, 0);
        self.0.extend(bytes);
        at
    }

    fn words(&mut self, words: &[usize]) -> usize {
        self.add(&words.iter().flat_map(|word| u32::try_from(*word).unwrap().to_le_bytes()).collect::<Vec<_>>())
    }

    fn text(&mut self, text: &str) -> [usize; 2] {
        [self.add(text.as_bytes()), text.len()]
    }

    fn optional(&mut self, text: Option<&str>) -> [usize; 3] {
        text.map_or([0; 3], |text| [1, self.add(text.as_bytes()), text.len()])
    }

    fn escaped(&self) -> String {
        let mut escaped = String::new();
        self.0.iter().for_each(|byte| write!(escaped, "\\{byte:02x}").unwrap());
        escaped
    }
}
