//! A recursive-descent parser that computes as it reads.

use std::f64::consts;

use toolcell_sdk::{Result, ToolError};

const MAX_DEPTH: usize = 100;

pub(crate) fn evaluate(expression: &str) -> Result<f64> {
    let mut parser = Parser { rest: expression, depth: 0 };
    let value = parser.sum()?;
    if parser.rest.trim().is_empty() { Ok(value) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<f64> {
        let mut value = self.product()?;
        while let Some(operator) = self.eat(&["+", "-"]) {
            let term = self.product()?;
            value = finite(if operator == "+" { value + term } else { value - term })?;
        }
        Ok(value)
    }

    fn product(&mut self) -> Result<f64> {
        let mut value = self.power()?;
        while let Some(operator) = self.eat(&["*", "×", "/", "÷", "%"]) {
            value = finite(match (operator, self.power()?) {
                ("*" | "×", factor) => value * factor,
                (_, 0.0) => return Err("Division by zero.".into()),
                ("%", divisor) => value % divisor,
                (_, divisor) => value / divisor,
            })?;
        }
        Ok(value)
    }

    /// Every recursion passes through here.
    fn power(&mut self) -> Result<f64> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("The expression nests more than {MAX_DEPTH} deep.").into());
        }
        let value = match self.eat(&["+", "-"]) {
            Some("-") => -self.power()?,
            Some(_) => self.power()?,
            None => {
                let base = finite(self.operand()?)?;
                if self.eat(&["^", "**"]).is_some() { base.powf(self.power()?) } else { base }
            }
        };
        self.depth -= 1;
        finite(value)
    }

    fn operand(&mut self) -> Result<f64> {
        if self.eat(&["("]).is_some() {
            let value = self.sum()?;
            return self.close().map(|()| value);
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.number();
        }
        let name = self.take(|_, c| c.is_ascii_alphanumeric() || c == 'π').to_ascii_lowercase();
        if name.is_empty() {
            return Err(self.expected("a number"));
        }
        if self.eat(&["("]).is_none() {
            return constant(&name);
        }
        let mut arguments = vec![self.sum()?];
        while self.eat(&[","]).is_some() {
            arguments.push(self.sum()?);
        }
        self.close()?;
        apply(&name, &arguments)
    }

    fn number(&mut self) -> Result<f64> {
        let text = self.take(|before, c| match c {
            '+' | '-' => before.ends_with(['e', 'E']),
            _ => c.is_ascii_digit() || matches!(c, '.' | 'e' | 'E'),
        });
        text.parse().map_err(|_| format!("{text:?} is not a number.").into())
    }

    fn close(&mut self) -> Result<()> {
        self.eat(&[")"]).map(drop).ok_or_else(|| self.expected("`)`"))
    }

    /// Skips spaces, and then one of `tokens` if it is next.
    fn eat(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        self.rest = self.rest.trim_start();
        let token = tokens.iter().find(|token| self.rest.starts_with(**token))?;
        self.rest = &self.rest[token.len()..];
        Some(token)
    }

    /// Takes characters while `fits`, given those before, accepts them.
    fn take(&mut self, fits: impl Fn(&str, char) -> bool) -> &'a str {
        let end = self.rest.char_indices().find(|&(at, c)| !fits(&self.rest[..at], c));
        let (taken, rest) = self.rest.split_at(end.map_or(self.rest.len(), |(at, _)| at));
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> ToolError {
        match self.rest.trim().chars().take(20).collect::<String>().as_str() {
            "" => ToolError::new(format!("Expected {what}, but the expression ended.")),
            found => ToolError::new(format!("Expected {what} at {found:?}.")),
        }
    }
}

fn constant(name: &str) -> Result<f64> {
    match name {
        "pi" | "π" => Ok(consts::PI),
        "e" => Ok(consts::E),
        _ => Err(ToolError::new(format!("There is no constant named {name}.")).suggestion("Write its value instead.")),
    }
}

fn apply(name: &str, arguments: &[f64]) -> Result<f64> {
    let function = match name {
        "min" => return Ok(arguments.iter().copied().fold(f64::INFINITY, f64::min)),
        "max" => return Ok(arguments.iter().copied().fold(f64::NEG_INFINITY, f64::max)),
        "sqrt" => f64::sqrt,
        "cbrt" => f64::cbrt,
        "abs" => f64::abs,
        "exp" => f64::exp,
        "ln" => f64::ln,
        "log10" => f64::log10,
        "log2" => f64::log2,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "round" => f64::round,
        _ => {
            let error = ToolError::new(format!("There is no function named {name}."));
            return Err(error.suggestion("Use one that the tool's description lists."));
        }
    };
    match arguments {
        [argument] => Ok(function(*argument)),
        _ => Err(format!("{name} takes one argument.").into()),
    }
}

/// Checked at each step, since a later one could hide the fault: `max` drops a NaN, and 1/∞ is 0.
fn finite(value: f64) -> Result<f64> {
    match value {
        _ if value.is_nan() => Err("Part of the expression has no real value.".into()),
        _ if value.is_infinite() => Err("Part of the expression is infinite or too large.".into()),
        _ => Ok(value),
    }
}
