//! From the model's text to JavaScript with the same line numbers.

use oxc_allocator::Allocator;
use oxc_ast::ast::{Expression, Statement};
use oxc_ast_visit::Visit;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{SourceType, Span};

use crate::strip::{Edit, Stripper};

/// Why the text cannot run.
pub(crate) struct SyntaxError {
    pub(crate) message: String,
    /// In bytes.
    pub(crate) offset: usize,
}

/// Every script is read as TypeScript, since JavaScript would take `f<T>(x)` for two comparisons.
pub(crate) fn to_javascript(code: &str) -> Result<String, SyntaxError> {
    // Three backticks would parse, as a tagged template.
    if code.trim_start().starts_with("```") {
        return Err(SyntaxError { message: "Send the code without a Markdown fence.".to_owned(), offset: 0 });
    }
    let allocator = Allocator::default();
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, code, SourceType::ts().with_module(true)).with_options(options).parse();
    if let Some(fault) = parsed.diagnostics.first() {
        let offset = fault.labels.first().map_or(0, |label| label.offset() as usize);
        return Err(SyntaxError { message: fault.message.to_string(), offset });
    }
    let mut stripper = Stripper::new(code);
    if let Some(Statement::ExpressionStatement(last)) = parsed.program.body.last() {
        // Other hosts take a script in this form. Here it would do nothing, and succeed.
        if last.expression.without_parentheses().is_function() {
            let message = "This function is never called. Send its body as the script.".to_owned();
            return Err(SyntaxError { message, offset: last.span.start as usize });
        }
        if is_answer(&last.expression) {
            stripper.edits.push((Span::new(last.span.start, last.span.start), "return ".to_owned()));
        }
    }
    stripper.visit_program(&parsed.program);
    match stripper.refusal {
        Some((span, message)) => Err(SyntaxError { message: message.to_owned(), offset: span.start as usize }),
        None => Ok(apply(code, stripper.edits)),
    }
}

/// Whether a script's last statement is there for its value, as `main()` is and `rows.push(row)` is not. Were that
/// value lost, the model would run the script's calls again to get it.
fn is_answer(expression: &Expression<'_>) -> bool {
    match expression.without_parentheses() {
        Expression::AwaitExpression(it) => is_answer(&it.argument),
        Expression::CallExpression(call) => match &call.callee {
            Expression::StaticMemberExpression(method) => match method.property.name.as_str() {
                "then" | "catch" | "finally" => is_answer(&method.object),
                _ => method.object.is_specific_id("tools") || method.object.is_specific_id("JSON"),
            },
            Expression::Identifier(_) => !call.callee.is_specific_id("setTimeout"),
            callee => callee.without_parentheses().is_function(),
        },
        Expression::ArrayExpression(_)
        | Expression::Identifier(_)
        | Expression::ObjectExpression(_)
        | Expression::StaticMemberExpression(_)
        | Expression::TemplateLiteral(_) => true,
        _ => false,
    }
}

/// The line breaks in what an edit replaces are kept, after its text. An edit within an earlier one is left out.
fn apply(code: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let (mut edited, mut copied) = (String::with_capacity(code.len()), 0);
    for (span, text) in edits {
        if span.start >= copied {
            edited.extend([Span::new(copied, span.start).source_text(code), &text]);
            edited.extend(span.source_text(code).matches('\n'));
            copied = span.end;
        }
    }
    edited + &code[copied as usize..]
}
