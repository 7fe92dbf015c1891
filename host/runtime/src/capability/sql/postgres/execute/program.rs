//! Follows the parts of each command back through variables and arguments.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use super::effects;
use super::outline::Scope;
use super::routine::{RUNNERS, Routine};
use super::tree::Node::{self, Symbol, Word};
use super::tree::{calls, items};
use super::unread::Unread;
use super::variables::Source;
use crate::capability::sql::wit::Value;

/// Of all of a query's outlines together.
const MAX_BYTES: usize = 16 << 20;

/// A function, or code with no name.
pub(super) struct Parsed<'a> {
    pub(super) function: Option<&'a str>,
    pub(super) parameters: Vec<Node<'a>>,
    pub(super) body: Vec<Node<'a>>,
}

/// An expression, and the index of its routine.
type Expression<'a> = (usize, &'a [Node<'a>]);

/// All the code that a query may run. The first routine is its statement.
pub(super) struct Program<'a> {
    routines: Vec<(Option<&'a str>, Routine<'a>)>,
    /// By the function's name, the arguments of each call.
    calls: HashMap<&'a str, Vec<Expression<'a>>>,
    values: &'a [Value],
    plain_columns: &'a HashSet<String>,
    bytes_left: Cell<usize>,
}

impl<'a> Program<'a> {
    pub(super) fn new(code: &'a [Parsed<'a>], values: &'a [Value], plain_columns: &'a HashSet<String>) -> Self {
        let (mut routines, mut all_calls) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (index, Parsed { function, parameters, body }) in code.iter().enumerate() {
            routines.push((*function, Routine::new(parameters, body)));
            calls(body, &mut |name, arguments| all_calls.entry(name).or_default().push((index, arguments)));
        }
        Self { routines, calls: all_calls, values, plain_columns, bytes_left: MAX_BYTES.into() }
    }

    /// The first routine with a command that cannot be read.
    pub(super) fn find_unread(&self) -> Option<(usize, Unread)> {
        let mut takes_sql = HashSet::from_iter(RUNNERS.iter().copied());
        let outlines: Vec<_> = (0..self.routines.len()).map(|index| self.outlines(index, &mut takes_sql)).collect();
        let in_commands: HashSet<_> =
            outlines.iter().flatten().flat_map(|outlines| effects::called(outlines)).collect();
        // The server also gives functions that are only named, as in `'f(text)'::regprocedure`.
        let may_run = self.routines.iter().map(|(function, _)| {
            function.is_none_or(|name| self.calls.contains_key(name) || in_commands.contains(name))
        });
        may_run.zip(&outlines).enumerate().find_map(|(index, (may_run, outlines))| match outlines {
            _ if !may_run => None,
            Err(unread) => Some((index, unread.clone())),
            Ok(outlines) => {
                // The arguments of a call inside a string were not followed.
                let passes_sql = effects::called(outlines).any(|name| takes_sql.contains(name));
                (passes_sql || effects::may_change_session(outlines)).then_some((index, Unread::Effect))
            }
        })
    }

    /// Outlines the commands of one routine, and each expression that fills a variable in them. Adds each function
    /// whose argument is such a variable to `takes_sql`.
    fn outlines(&self, routine: usize, takes_sql: &mut HashSet<&'a str>) -> Result<Vec<String>, Unread> {
        let (_, Routine { commands, has_inner_block, .. }) = &self.routines[routine];
        if *has_inner_block {
            return Err(Unread::InnerBlock);
        }
        let mut pending: Vec<_> = commands.iter().map(|command| (routine, *command)).collect();
        let (mut outlines, mut followed) = (Vec::new(), HashSet::new());
        while let Some((index, expression)) = pending.pop() {
            let (function, Routine { variables, .. }) = &self.routines[index];
            let values = if index == 0 { self.values } else { &[] };
            let (plain_columns, bytes_left) = (self.plain_columns, &self.bytes_left);
            let mut scope = Scope { variables, values, plain_columns, bytes_left, used: Vec::new() };
            outlines.push(scope.outline(expression)?);
            for place @ (name, _) in scope.used.into_iter().filter(|place| followed.insert((index, *place))) {
                for source in variables.sources(place) {
                    match (*source, *function) {
                        (Source::Expression(value), _) => pending.push((index, value)),
                        (Source::Argument(position), Some(function)) => {
                            takes_sql.insert(function);
                            let calls = self.calls.get(function).into_iter().flatten();
                            pending.extend(calls.filter_map(|(by, all)| Some((*by, argument(all, name, position)?))));
                        }
                        _ => return Err(Unread::Part(name.into())),
                    }
                }
            }
        }
        Ok(outlines)
    }
}

/// What a call gives for a parameter, by its name or its position.
fn argument<'a>(arguments: &'a [Node<'a>], name: &str, position: usize) -> Option<&'a [Node<'a>]> {
    items(arguments).enumerate().find_map(|(index, argument)| match argument {
        [Word(given), Symbol("="), Symbol(">"), value @ ..] | [Word(given), Symbol(":"), Symbol("="), value @ ..] => {
            (*given == name).then_some(value)
        }
        _ => (index == position).then_some(argument),
    })
}
