//! Finds the edits that turn TypeScript into JavaScript. Syntax that it misses is a syntax error in the engine.

use oxc_ast::ast::{
    ArrowFunctionExpression, Class, ClassElement, Declaration, Expression, FormalParameter, Function, Hashbang,
    PropertyKey, SimpleAssignmentTarget, Statement, TSEnumDeclaration, TSEnumMemberName, TSNonNullExpression,
    TSTypeAnnotation, TSTypeParameterDeclaration, TSTypeParameterInstantiation, VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::keyword::is_reserved_keyword;
use oxc_syntax::scope::ScopeFlags;
use toolcell_sdk::Value;

const MODIFIERS: [&str; 6] = ["abstract", "override", "private", "protected", "public", "readonly"];

/// What to put in place of a part of the source.
pub(crate) type Edit = (Span, String);

pub(crate) struct Stripper<'s> {
    source: &'s str,
    pub(crate) edits: Vec<Edit>,
    /// The first piece of syntax that a script may not have, and why.
    pub(crate) refusal: Option<(Span, &'static str)>,
}

impl<'s> Stripper<'s> {
    pub(crate) fn new(source: &'s str) -> Self {
        Self { source, edits: Vec::new(), refusal: None }
    }

    fn replace(&mut self, start: u32, end: u32, text: impl Into<String>) {
        self.edits.push((Span::new(start, end), text.into()));
    }

    fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.replace(at, at, text);
    }

    fn remove(&mut self, span: Span) {
        self.replace(span.start, span.end, "");
    }

    /// The first `token` from `start` up to `end`.
    fn find(&self, token: &str, start: u32, end: u32) -> Option<Span> {
        let offset = self.source.get(start as usize..end as usize)?.find(token)?;
        Some(Span::sized(start + u32::try_from(offset).ok()?, u32::try_from(token.len()).ok()?))
    }

    fn remove_tokens(&mut self, tokens: &[&str], start: u32, end: u32) {
        for token in tokens {
            self.edits.extend(self.find(token, start, end).map(|span| (span, String::new())));
        }
    }

    /// Without its type, the end of a line could run on into a next one that starts with a bracket.
    fn end_with_semicolon(&mut self, span: Span) {
        if !span.source_text(self.source).ends_with(';') {
            self.insert(span.end, ";");
        }
    }

    fn strip_member(&mut self, member: Span, key: &PropertyKey<'_>, has_mark: bool) {
        self.remove_tokens(&MODIFIERS, member.start, key.span().start);
        if has_mark {
            let marks = ["?", "!"].into_iter().filter_map(|mark| self.find(mark, key.span().end, member.end));
            self.edits.extend(marks.min_by_key(|mark| mark.start).map(|mark| (mark, String::new())));
        }
    }

    /// `constructor(private x: T)` also sets `this.x`, as soon as there is a `this`.
    fn assign_parameter_properties(&mut self, function: &Function<'_>) {
        let Some(body) = &function.body else { return };
        let properties = function.params.items.iter().filter(|it| it.accessibility.is_some() || it.readonly);
        for name in properties.filter_map(|parameter| parameter.pattern.get_identifier_name()) {
            let after_super = body.statements.iter().find_map(|statement| match statement {
                Statement::ExpressionStatement(it) if it.expression.is_super_call_expression() => Some(it.span.end),
                _ => None,
            });
            self.insert(after_super.unwrap_or(body.span.start + 1), format!(";this.{name} = {name};"));
        }
    }

    fn enumeration(&self, it: &TSEnumDeclaration<'_>) -> String {
        let object = it.id.name;
        let members = it.body.members.iter().map(|member| {
            let name = member.id.static_name();
            let key = Value::from(name.as_str());
            let value = member.initializer.as_ref().map_or("$value + 1", |it| it.span().source_text(self.source));
            // A later member may refer to this one.
            let is_variable = matches!(member.id, TSEnumMemberName::Identifier(_)) && !is_reserved_keyword(&name);
            let variable = if is_variable { format!("const {name} = $value;") } else { String::new() };
            format!(
                "$members[{key}] = $value = {value}; {variable} if (typeof $value == 'number') $members[$value] = {key};"
            )
        });
        let members: String = members.collect();
        format!("const {object} = {{}}; {{ const $members = {object}; let $value = -1; {{ {members} }} }}")
    }
}

impl<'a> Visit<'a> for Stripper<'_> {
    fn visit_statement(&mut self, it: &Statement<'a>) {
        let span = it.span();
        let is_only_a_type = |declaration: &Declaration<'a>| match declaration {
            Declaration::FunctionDeclaration(function) => function.body.is_none(),
            other => other.is_type() || other.declare(),
        };
        match it {
            _ if it.as_declaration().is_some_and(is_only_a_type) => self.replace(span.start, span.end, ";"),
            _ if it.is_module_declaration() => {
                self.refusal.get_or_insert((span, "A script has no `import` or `export`. Use `tools` and `return`."));
            }
            Statement::TSNamespaceDeclaration(_) => {
                self.refusal.get_or_insert((span, "A script has no `namespace`. Use an object."));
            }
            Statement::TSEnumDeclaration(it) => self.replace(span.start, span.end, self.enumeration(it)),
            Statement::ExpressionStatement(_)
            | Statement::ReturnStatement(_)
            | Statement::ThrowStatement(_)
            | Statement::VariableDeclaration(_) => {
                walk::walk_statement(self, it);
                self.end_with_semicolon(span);
            }
            _ => walk::walk_statement(self, it),
        }
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        let inner = match it {
            Expression::TSAsExpression(it) => &it.expression,
            Expression::TSNonNullExpression(it) => &it.expression,
            Expression::TSSatisfiesExpression(it) => &it.expression,
            Expression::TSTypeAssertion(it) => &it.expression,
            _ => return walk::walk_expression(self, it),
        };
        // `return <T>` keeps a value that is on the next line.
        let (open, close) = if it.span().start < inner.span().start { ("(", ")") } else { ("", "") };
        self.replace(it.span().start, inner.span().start, open);
        self.visit_expression(inner);
        self.replace(inner.span().end, it.span().end, close);
    }

    fn visit_simple_assignment_target(&mut self, it: &SimpleAssignmentTarget<'a>) {
        // As in `counts[key]! += 1`.
        let Some(inner) = it.get_expression() else { return walk::walk_simple_assignment_target(self, it) };
        self.replace(it.span().start, inner.span().start, "");
        self.visit_expression(inner);
        self.replace(inner.span().end, it.span().end, "");
    }

    fn visit_ts_non_null_expression(&mut self, it: &TSNonNullExpression<'a>) {
        // As the end of `a?.b!`.
        self.visit_expression(&it.expression);
        self.replace(it.expression.span().end, it.span.end, "");
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        // No line may break before the parameters or after them, so the types' breaks move within the brackets.
        if let Some(types) = &it.type_parameters {
            self.replace(types.span.start, it.params.span.start + 1, "(");
        }
        self.visit_formal_parameters(&it.params);
        if let Some(annotation) = &it.return_type {
            self.replace(it.params.span.end - 1, annotation.span.end, "");
            self.insert(annotation.span.end, ")");
        }
        self.visit_arrow_function_body(&it.body);
    }

    fn visit_function(&mut self, it: &Function<'a>, flags: ScopeFlags) {
        if let Some(this) = &it.this_param {
            let next = it.params.items.first().map(GetSpan::span).or(it.params.rest.as_ref().map(|rest| rest.span));
            self.replace(this.span.start, next.map_or(it.params.span.end - 1, |next| next.start), "");
        }
        walk::walk_function(self, it, flags);
        self.assign_parameter_properties(it);
    }

    fn visit_formal_parameter(&mut self, it: &FormalParameter<'a>) {
        self.remove_tokens(&MODIFIERS, it.span.start, it.pattern.span().start);
        if it.optional {
            self.remove_tokens(&["?"], it.pattern.span().end, it.span.end);
        }
        walk::walk_formal_parameter(self, it);
    }

    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'a>) {
        if it.definite {
            self.remove_tokens(&["!"], it.id.span().end, it.span.end);
        }
        walk::walk_variable_declarator(self, it);
    }

    fn visit_class(&mut self, it: &Class<'a>) {
        if it.r#abstract {
            self.remove_tokens(&["abstract"], it.span.start, it.body.span.start);
        }
        if let Some(first) = it.implements.first() {
            let head = Span::new(it.span.start, first.span.start).source_text(self.source);
            let keyword = head.rfind("implements").and_then(|offset| u32::try_from(offset).ok());
            self.edits.extend(keyword.map(|at| (Span::new(it.span.start + at, it.body.span.start), String::new())));
        }
        walk::walk_class(self, it);
    }

    fn visit_class_element(&mut self, it: &ClassElement<'a>) {
        let span = it.span();
        match it {
            _ if it.is_typescript_syntax() => return self.replace(span.start, span.end, ";"),
            ClassElement::PropertyDefinition(field) if field.declare => return self.replace(span.start, span.end, ";"),
            ClassElement::PropertyDefinition(it) => self.strip_member(span, &it.key, it.optional || it.definite),
            ClassElement::MethodDefinition(it) => self.strip_member(span, &it.key, it.optional),
            _ => {}
        }
        walk::walk_class_element(self, it);
        self.end_with_semicolon(span);
    }

    fn visit_ts_type_annotation(&mut self, it: &TSTypeAnnotation<'a>) {
        self.remove(it.span);
    }

    fn visit_ts_type_parameter_declaration(&mut self, it: &TSTypeParameterDeclaration<'a>) {
        self.remove(it.span);
    }

    fn visit_ts_type_parameter_instantiation(&mut self, it: &TSTypeParameterInstantiation<'a>) {
        self.remove(it.span);
    }

    fn visit_hashbang(&mut self, it: &Hashbang<'a>) {
        self.remove(it.span);
    }
}
