//! An ordinary program, which knows nothing of toolcell.

use std::io::{self, Write};
use std::{env, fs, process};

fn main() -> io::Result<()> {
    let arguments: Vec<_> = env::args().collect();
    match arguments.iter().skip(1).map(String::as_str).collect::<Vec<_>>()[..] {
        [] => _ = io::copy(&mut io::stdin(), &mut io::stdout())?,
        ["env", name] => print!("{}", env::var(name).map_err(io::Error::other)?),
        ["cat", path] => io::stdout().write_all(&fs::read(path)?)?,
        ["flood"] => loop {
            println!("{:1000}", "");
        },
        ["exit", status, stdout, stderr] => {
            println!("{stdout}");
            eprintln!("{stderr}");
            process::exit(status.parse().map_err(io::Error::other)?);
        }
        _ => print!("{arguments:?}"),
    }
    Ok(())
}
