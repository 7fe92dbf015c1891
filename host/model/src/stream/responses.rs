//! The events of OpenAI's Responses API.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::{Assembler, EventSink};
use crate::ModelError;
use crate::json::{append, items, member, text};

#[derive(Default)]
pub(super) struct Responses {
    items: BTreeMap<u64, Item>,
    /// The place of each item by its id, for servers that send no `output_index`.
    places: HashMap<String, u64>,
    response: Option<Value>,
}

#[derive(Default)]
struct Item {
    json: Value,
    /// Its index among the calls, if it is one.
    call: Option<usize>,
    done: bool,
}

impl Assembler for Responses {
    fn take(&mut self, mut event: Value, out: &mut EventSink<'_>) -> Result<bool, ModelError> {
        let delta = text(&event["delta"]);
        match text(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => out.text(delta),
            "reasoning_text.delta" | "reasoning_summary_text.delta" => out.thinking(delta),
            stage @ ("output_item.added" | "output_item.done") => {
                let item = self.item(&event, stage == "output_item.added");
                (item.json, item.done) = (event["item"].clone(), stage == "output_item.done");
                if item.call.is_none() && item.json["type"] == "function_call" {
                    item.call = Some(out.call(text(&item.json["name"]))?);
                }
            }
            "function_call_arguments.delta" => {
                if let Item { json, call: Some(index), .. } = self.item(&event, false) {
                    append(json, "arguments", delta);
                    out.arguments(*index, delta);
                }
            }
            "completed" => self.response = Some(event["response"].take()),
            "incomplete" => *member(self.response.insert(event["response"].take()), "status") = "incomplete".into(),
            "failed" => return Err(ModelError::from_provider(None, &event["response"]["error"])),
            _ => {}
        }
        Ok(self.response.is_some())
    }

    fn response(self: Box<Self>) -> Option<Value> {
        let mut response = self.response?;
        // The last event should repeat every item, but some servers leave them out, or their encrypted reasoning.
        let listed = items(&response["output"]).len();
        if listed == 0 || listed <= self.items.len() && self.items.values().all(|item| item.done) {
            *member(&mut response, "output") = self.items.into_values().map(|item| item.json).collect();
        }
        Some(response)
    }
}

impl Responses {
    /// The item that `event` is about.
    fn item(&mut self, event: &Value, is_new: bool) -> &mut Item {
        let ids = [&event["item_id"], &event["item"]["id"], &event["item"]["call_id"]].map(Value::as_str);
        let known = ids.iter().flatten().find_map(|id| self.places.get(*id).copied()).filter(|_| !is_new);
        let last = self.items.keys().next_back().map(|last| last.saturating_add(u64::from(is_new)));
        let place = event["output_index"].as_u64().or(known).or(last).unwrap_or_default();
        if is_new {
            self.places.extend(ids.into_iter().flatten().map(|id| (id.to_owned(), place)));
        }
        self.items.entry(place).or_default()
    }
}
