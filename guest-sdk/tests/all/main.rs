//! The SDK as an author uses it, driven natively through the exports that the host calls.

mod arguments;
mod results;

use toolcell_sdk::{__private::Guest, __private::bindings::toolcell::tool::types as wit, Value};

toolcell_sdk::export!(
    arguments::book,
    arguments::count_nodes,
    arguments::draw,
    arguments::r#move,
    results::chart,
    results::maybe,
    results::nothing,
    results::parse,
    results::shape,
    results::sum,
);

#[cfg(test)]
fn spec(name: &str) -> wit::Spec {
    __Toolcell::list_tools().into_iter().find(|spec| spec.name == name).unwrap()
}

fn call(name: &str, arguments: &Value) -> Result<wit::Output, wit::Error> {
    __Toolcell::call_tool(wit::Call { name: name.into(), arguments: arguments.to_string(), meta: None })
}

#[test]
fn misuse_is_a_compile_error_at_the_right_token() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}

#[test]
fn the_host_is_missing_natively_and_says_so() {
    toolcell_sdk::events::chunk("goes nowhere");
    let errors = [
        toolcell_sdk::call("other", ()).err(),
        toolcell_sdk::http::get("http://127.0.0.1:9/").send().err(),
        toolcell_sdk::sql::databases().err(),
        toolcell_sdk::state::get::<u32>("key").err(),
    ];
    for error in errors {
        assert_eq!(error.unwrap().kind(), Some("unavailable"));
    }
}
