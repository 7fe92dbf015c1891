use toolcell_sdk::tool;

#[tool]
async fn waits() {}

#[tool]
fn generic<T>(_value: T) {}

#[tool]
fn borrows(_text: &str) {}

#[tool]
fn destructures((_a, _b): (u8, u8)) {}

#[tool(readonly)]
fn misspelt() {}

#[tool(name = "get weather")]
fn badly_named() {}

#[tool]
struct NotAFunction;

toolcell_sdk::export!(waits);

fn main() {}
