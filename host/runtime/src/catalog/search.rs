//! Ranks tools for a query by BM25, over their names, descriptions and parameters.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

use bm25::{EmbedderBuilder, TokenEmbedder, TokenEmbedding, Tokenizer};
use serde_json::{Value, json};
use toolcell_core::schema::subschemas;
use toolcell_core::{Caller, ToolSpec};
use toolcell_model::without_large_bounds;

use super::{Catalog, Tool, words};

/// Indexing more tools than this takes too long for a thread that serves other calls.
const FEW_TOOLS: usize = 20;

/// The library weighs each word of each tool. Its own scorer looks every word up again for each tool that matches,
/// which is too slow for thousands of tools, so the weights are kept by word.
pub(super) struct Index {
    /// In order.
    names: Vec<String>,
    /// For each stem, the tools that have it, with what it adds to their score.
    by_stem: HashMap<String, Vec<(usize, f32)>>,
}

/// Text whose words are stems already.
#[derive(Default)]
struct Stems;

impl Tokenizer for Stems {
    fn tokenize(&self, text: &str) -> Vec<String> {
        text.split_whitespace().map(str::to_owned).collect()
    }
}

impl TokenEmbedder for Stems {
    type EmbeddingSpace = String;

    fn embed(stem: &str) -> String {
        stem.to_owned()
    }
}

impl Index {
    fn new<'a>(tools: impl Iterator<Item = &'a Tool>) -> Self {
        let (names, texts): (Vec<_>, Vec<_>) =
            tools.map(|tool| (tool.spec.name.clone(), words::stems(&searched_text(tool)).join(" "))).unzip();
        let texts = Vec::from_iter(texts.iter().map(String::as_str));
        let embedder = EmbedderBuilder::<Stems, Stems>::with_tokenizer_and_fit_to_corpus(Stems, &texts).build();
        let mut by_stem = HashMap::<_, Vec<_>>::new();
        for (tool, text) in texts.iter().enumerate() {
            for TokenEmbedding { index: stem, value } in embedder.embed(text).0 {
                let tools = by_stem.entry(stem).or_default();
                if tools.last().is_none_or(|(last, _)| *last != tool) {
                    tools.push((tool, value));
                }
            }
        }
        for tools in by_stem.values_mut() {
            let (all, with) = (names.len() as f32, tools.len() as f32);
            let rarity = ((all - with + 0.5) / (with + 0.5)).ln_1p();
            tools.iter_mut().for_each(|(_, weight)| *weight *= rarity);
        }
        Self { names, by_stem }
    }

    /// The tools that match, best first. One whose very name is the query comes first, and ties go by name.
    fn ranked(&self, query: &str) -> impl Iterator<Item = &str> {
        let mut repeats = BTreeMap::<_, f32>::new();
        words::stems(query).into_iter().for_each(|stem| *repeats.entry(stem).or_default() += 1.0);
        let mut scores = vec![0.0; self.names.len()];
        for (stem, times) in repeats {
            self.by_stem.get(&stem).into_iter().flatten().for_each(|(tool, weight)| scores[*tool] += times * weight);
        }
        if let Ok(named) = self.names.binary_search_by(|name| name.as_str().cmp(query.trim())) {
            scores[named] = f32::INFINITY;
        }
        // Positive floats are in the order of their bits.
        let matches = scores.into_iter().enumerate().filter(|(_, score)| *score > 0.0);
        let mut best: BinaryHeap<_> = matches.map(|(tool, score)| (score.to_bits(), Reverse(tool))).collect();
        std::iter::from_fn(move || best.pop().map(|(_, Reverse(tool))| self.names[tool].as_str()))
    }
}

fn searched_text(tool: &Tool) -> String {
    let ToolSpec { name, title, description, input_schema, .. } = &tool.spec;
    let mut parts = vec![name.as_str(), description.as_str()];
    parts.extend(title.as_deref());
    parts.extend(tool.file().filter(|file| !name.contains(file)));
    for schema in subschemas(input_schema) {
        parts.extend(schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()));
        parts.extend(schema["description"].as_str());
        parts.extend(schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str));
    }
    parts.join(" ")
}

impl Catalog {
    pub(crate) fn is_search_slow(&self) -> bool {
        self.index.get().is_none() && self.tools.len() > FEW_TOOLS
    }

    /// The result of `find_tools`.
    pub(crate) fn search(&self, query: &str, limit: usize, caller: Option<Caller<'_>>) -> Value {
        let index = self.index.get_or_init(|| Index::new(self.visible_to(None).filter(|it| !it.names.is_built_in)));
        let found = index.ranked(query).filter_map(|name| self.get_for(name, caller)).take(limit).map(|tool| {
            let ToolSpec { name, description, input_schema, .. } = without_large_bounds(self.spec_for(tool, caller));
            json!({"name": name, "description": description, "input_schema": input_schema})
        });
        json!({"tools": Vec::from_iter(found)})
    }
}
