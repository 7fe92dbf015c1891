//! The library's benchmarks. Each row is a line of JSON on stdout. Arguments name the benchmarks to run.

#![expect(clippy::unwrap_used, reason = "a benchmark that goes wrong must fail")]

mod assembly;
mod bare;
mod calls;
mod crowd;
mod fairness;
mod measure;
mod payload;
mod reload;
mod sqlite;

const BENCHMARKS: &[(&str, fn())] = &[
    ("echo", calls::echo),
    ("composite", calls::composite),
    ("threads", calls::threads),
    ("spinning", crowd::spinning),
    ("waiting", crowd::waiting),
    ("fairness", fairness::run),
    ("payload", payload::run),
    ("assembly", assembly::run),
    ("reload", reload::run),
    ("sqlite", sqlite::run),
];

fn main() {
    toolcell::Compiler::serve_if_child();
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [payload::ONE_CASE, guest, tool, bytes] => payload::measure_one(guest, tool, bytes.parse().unwrap()),
        [] => eprintln!("name any of {:?}", BENCHMARKS.iter().map(|(name, _)| name).collect::<Vec<_>>()),
        names => names.iter().for_each(|name| BENCHMARKS.iter().find(|(known, _)| known == name).unwrap().1()),
    }
}
