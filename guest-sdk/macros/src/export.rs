//! The expansion of `export!`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Path, Token, parse::Parser, punctuated::Punctuated};

pub(crate) fn expand(tools: TokenStream) -> syn::Result<TokenStream> {
    let mut paths = Punctuated::<Path, Token![,]>::parse_terminated.parse2(tools)?;
    if paths.is_empty() {
        return Err(Error::new(Span::call_site(), "name the tools to export, as in `export!(get_weather)`"));
    }
    for function in paths.iter_mut().filter_map(|path| path.segments.last_mut()) {
        function.ident = crate::marker(&function.ident);
    }
    Ok(quote!(::toolcell_sdk::__export!(&[#paths]);))
}
