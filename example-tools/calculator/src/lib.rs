//! Arithmetic, which models get wrong when they do it in their heads. It needs no grants.

mod parser;

use toolcell_sdk::{Result, ToolError, serde_json::Number, tool};

/// Up to here, a float holds every whole number exactly.
const MAX_EXACT: f64 = 9_007_199_254_740_992.0;

/// Evaluate an arithmetic expression, to 15 significant digits.
///
/// Operators: + - * / % ^ and parentheses. Constants: pi, e. Functions: sqrt, cbrt, abs, exp, ln, log10, log2, sin,
/// cos, tan, asin, acos, atan (in radians), floor, ceil, round, min, max.
#[tool(read_only, idempotent, open_world = false)]
fn calculate(
    /// The expression, such as "(2 + 3) * sqrt(16)".
    #[schemars(length(min = 1, max = 10_000))]
    expression: String,
) -> Result<Number> {
    let value = parser::evaluate(&expression)?;
    // Rounding hides the noise of binary fractions, so that 0.1 + 0.2 is 0.3. Adding zero drops the sign of -0.
    let is_exact = value.fract() == 0.0 && value.abs() <= MAX_EXACT;
    let rounded = if is_exact { value + 0.0 } else { format!("{value:.14e}").parse()? };
    let text = if rounded.abs() <= MAX_EXACT { rounded.to_string() } else { format!("{rounded:e}") };
    text.parse().map_err(|_| ToolError::new("The result is too large."))
}

toolcell_sdk::export!(calculate);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_follow_the_usual_rules() {
        for (expression, expected) in [
            ("2 + 3 * 4", "14"),
            ("(2 + 3) * sqrt(16)", "20"),
            ("10 - 4 - 3", "3"),
            ("-2^2", "-4"),
            ("2^3^2", "512"),
            ("2 ** -1", "0.5"),
            ("0.1 + 0.2", "0.3"),
            ("1.5e3 % 7", "2"),
            ("6 × 7 ÷ 2", "21"),
            ("max(1, 5, 3) + min(2, 4)", "7"),
            ("cos(PI) * 0", "0"),
            ("2^53", "9007199254740992"),
        ] {
            assert_eq!(calculate(expression.into()).unwrap().to_string(), expected, "{expression}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        let deep = "(".repeat(5000);
        for (expression, expected) in [
            ("1 / 0", "Division by zero."),
            ("2 +", "Expected a number, but the expression ended."),
            ("(1", "Expected `)`, but the expression ended."),
            ("2 3", "Expected an operator at \"3\"."),
            ("1.2.3", "\"1.2.3\" is not a number."),
            ("sine(1)", "There is no function named sine."),
            ("x + 1", "There is no constant named x."),
            ("sqrt(1, 2)", "sqrt takes one argument."),
            ("max(sqrt(-1), 2)", "Part of the expression has no real value."),
            ("1 / 10^999", "Part of the expression is infinite or too large."),
            (&deep, "The expression nests more than 100 deep."),
        ] {
            assert_eq!(calculate(expression.into()).unwrap_err().message, expected);
        }
    }
}
