//! Internal to `toolcell-sdk`, which re-exports and documents these macros.

mod export;
mod tool;

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, Ident, parse::Nothing};

#[proc_macro_attribute]
#[expect(missing_docs, reason = "documented where it is re-exported")]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    tool::expand(options.into(), item.into()).into()
}

#[proc_macro]
#[expect(missing_docs, reason = "documented where it is re-exported")]
pub fn export(tools: TokenStream) -> TokenStream {
    export::expand(tools.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_attribute]
#[expect(missing_docs, reason = "documented where it is re-exported")]
pub fn data(options: TokenStream, item: TokenStream) -> TokenStream {
    syn::parse_macro_input!(options as Nothing);
    let item = syn::parse_macro_input!(item as DeriveInput);
    let derives = derives();
    quote!(#[derive(::toolcell_sdk::serde::Serialize)] #derives #item).into()
}

/// Derives `Deserialize` and `JsonSchema` in a crate that depends on neither.
fn derives() -> proc_macro2::TokenStream {
    quote! {
        #[derive(::toolcell_sdk::serde::Deserialize, ::toolcell_sdk::schemars::JsonSchema)]
        #[serde(crate = "::toolcell_sdk::serde")]
        #[schemars(crate = "::toolcell_sdk::schemars")]
    }
}

/// The constant that `#[tool]` leaves beside a function for `export!`. Its name shows in the error when it is missing.
fn marker(function: &Ident) -> Ident {
    format_ident!("__{}_marked_with_tool", function, span = function.span())
}
