//! The expansion of `#[tool]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    Attribute, Error, Expr, FnArg, Ident, ItemFn, LitBool, LitStr, Pat, ReturnType, Safety, Signature, Token, Type,
    ext::IdentExt, parse::Parser, spanned::Spanned,
};

const HINTS: [&str; 4] = ["read_only", "destructive", "idempotent", "open_world"];

/// Gives back the function even when it cannot be a tool, so that one mistake is one error.
pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(mut function) = syn::parse2::<ItemFn>(item.clone()) else {
        let error = Error::new_spanned(&item, "`#[tool]` goes on a function").into_compile_error();
        return quote!(#error #item);
    };
    let tool = describe(options, &function).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!({ #error })
    });
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|attribute| !describes_argument(attribute));
        }
    }
    let (visibility, marker) = (&function.vis, crate::marker(&function.sig.ident));
    quote! {
        #function

        #[doc(hidden)]
        #[allow(non_upper_case_globals, reason = "it is named after the function")]
        #visibility const #marker: ::toolcell_sdk::__private::Tool = #tool;
    }
}

/// An expression of the SDK's `Tool` type.
fn describe(options: TokenStream, function: &ItemFn) -> syn::Result<TokenStream> {
    let signature = &function.sig;
    check_signature(signature)?;
    let Options { name, hints } = Options::parse(options, &signature.ident)?;
    let docs = function.attrs.iter().filter_map(doc_text);
    let (names, fields): (Vec<_>, Vec<_>) = signature.inputs.iter().map(field).collect::<syn::Result<_>>()?;
    let returned = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, returned) => returned.to_token_stream(),
    };
    let (derives, ident) = (crate::derives(), &signature.ident);
    // With the return type's span, so that a type that cannot be returned is what the error points at.
    let returns = quote_spanned!(returned.span()=> ::toolcell_sdk::__private::Returns::<#returned>::TYPE.converter());
    Ok(quote!({
        use ::toolcell_sdk::__private::Infallible as _;

        #derives
        #[schemars(deny_unknown_fields)]
        struct __Arguments { #(#fields),* }

        ::toolcell_sdk::__private::Tool {
            name: #name,
            doc: &[#(#docs),*],
            hints: ::toolcell_sdk::__private::Hints { #(#hints,)* ..::toolcell_sdk::__private::NO_HINTS },
            schemas: || (::toolcell_sdk::__private::input_schema::<__Arguments>(), #returns.schema()),
            call: |__json| {
                let __arguments: __Arguments = ::toolcell_sdk::__private::parse_arguments(__json)?;
                #returns.convert(#ident(#(__arguments.#names),*))
            },
        }
    }))
}

struct Options {
    name: LitStr,
    /// Fields of the `Hints` record.
    hints: Vec<TokenStream>,
}

impl Options {
    fn parse(tokens: TokenStream, function: &Ident) -> syn::Result<Self> {
        let mut name = LitStr::new(&function.unraw().to_string(), function.span());
        let mut hints = Vec::new();
        let parser = syn::meta::parser(|option| {
            if option.path.is_ident("name") {
                name = option.value()?.parse()?;
            } else if let Some(hint) = HINTS.iter().find(|hint| option.path.is_ident(hint)) {
                let hint = format_ident!("{hint}", span = option.path.span());
                let value = !option.input.peek(Token![=]) || option.value()?.parse::<LitBool>()?.value;
                hints.push(quote!(#hint: ::core::option::Option::Some(#value)));
            } else {
                return Err(option.error(format!("the options are `name`, `{}`", HINTS.join("`, `"))));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        if !is_valid_name(&name.value()) {
            let rule = "a tool's name has 1 to 64 letters, digits, `_` or `-`, and starts with a letter or `_`";
            return Err(Error::new(name.span(), rule));
        }
        Ok(Self { name, hints })
    }
}

fn is_valid_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

fn check_signature(signature: &Signature) -> syn::Result<()> {
    if let Some(token) = &signature.asyncness {
        return Err(Error::new_spanned(
            token,
            "a tool cannot be `async`; it may block, and the host runs others meanwhile",
        ));
    }
    if let Safety::Unsafe(token) = &signature.safety {
        return Err(Error::new_spanned(token, "a tool cannot be `unsafe`, since a model chooses its arguments"));
    }
    if let Some(parameter) = signature.generics.params.first() {
        return Err(Error::new_spanned(parameter, "a tool cannot be generic, since its types make its schema"));
    }
    match &signature.output {
        ReturnType::Type(_, returned) if matches!(**returned, Type::ImplTrait(_)) => Err(unnamed_type(returned)),
        _ => Ok(()),
    }
}

/// A parameter's name, and the field that it becomes in the struct of arguments.
fn field(input: &FnArg) -> syn::Result<(&Ident, TokenStream)> {
    let FnArg::Typed(parameter) = input else {
        return Err(Error::new_spanned(input, "a tool is a free function, so it cannot take `self`"));
    };
    let Pat::Ident(pattern) = &*parameter.pat else {
        return Err(Error::new_spanned(&parameter.pat, "a parameter needs a plain name, which the model will use"));
    };
    match &*parameter.ty {
        ty @ Type::Reference(_) => Err(Error::new_spanned(ty, "a parameter needs an owned type, such as `String`")),
        ty @ Type::ImplTrait(_) => Err(unnamed_type(ty)),
        ty => {
            let (name, attributes) = (&pattern.ident, parameter.attrs.iter().filter(|a| describes_argument(a)));
            Ok((name, quote!(#(#attributes)* #name: #ty)))
        }
    }
}

fn unnamed_type(ty: &Type) -> Error {
    Error::new_spanned(ty, "name the type, since it makes the tool's schema")
}

fn describes_argument(attribute: &Attribute) -> bool {
    ["doc", "serde", "schemars"].iter().any(|name| attribute.path().is_ident(name))
}

fn doc_text(attribute: &Attribute) -> Option<&Expr> {
    let doc = attribute.meta.require_name_value().ok()?;
    doc.path.is_ident("doc").then_some(&doc.value)
}
