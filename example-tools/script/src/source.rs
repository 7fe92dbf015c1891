//! From the model's text to JavaScript with the same line numbers.

use oxc_allocator::Allocator;
use oxc_ast::ast::Statement;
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
    let allocator = Allocator::default();
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, code, SourceType::ts().with_module(true)).with_options(options).parse();
    if let Some(fault) = parsed.diagnostics.first() {
        let offset = fault.labels.first().map_or(0, |label| label.offset() as usize);
        return Err(SyntaxError { message: fault.message.to_string(), offset });
    }
    // Other hosts take a script in this form. Here it would do nothing, and succeed.
    if let Some(Statement::ExpressionStatement(last)) = parsed.program.body.last()
        && last.expression.without_parentheses().is_function()
    {
        let message = "This function is never called. Send its body as the script.".to_owned();
        return Err(SyntaxError { message, offset: last.span.start as usize });
    }
    let mut stripper = Stripper::new(code);
    stripper.visit_program(&parsed.program);
    match stripper.refusal {
        Some((span, message)) => Err(SyntaxError { message: message.to_owned(), offset: span.start as usize }),
        None => Ok(apply(code, stripper.edits)),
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
