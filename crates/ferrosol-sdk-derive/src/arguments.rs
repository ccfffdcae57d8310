//! `#[derive(Arguments)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, Result};

use crate::options::{Form, Options};
use crate::syntax::{description, name_of, named_fields};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let fields = named_fields(input)?;
    let (mut parameters, mut members, mut is_variadic) = (Vec::new(), Vec::new(), false);
    for (position, (ident, field)) in fields.iter().enumerate() {
        if is_variadic {
            return Err(Error::new(ident.span(), "nothing can follow the variadic parameter"));
        }
        let options = Options::read(field, &[("variadic", Form::Flag), ("validate", Form::Value)])?;
        is_variadic = options.has("variadic");
        let (name, text, ty, calls) = (name_of(ident), description(&field.attrs), &field.ty, options.calls("variadic"));
        let (ty, take) = if is_variadic {
            (quote!(<#ty as ::std::iter::IntoIterator>::Item), quote!(rest))
        } else {
            (quote!(#ty), quote!(one))
        };
        parameters.push(quote!(__sdk::parameter::<#ty>(#name, #text)));
        members.push(quote!(#ident: __sdk::Argument::<#ty>::at(#position) #calls .#take(arguments)?));
    }
    let (function, text) = (&input.ident, description(&input.attrs));
    Ok(quote! {
        const _: () = {
            use ::ferrosol_sdk::__private as __sdk;

            impl ::ferrosol_sdk::Arguments for #function {
                fn signature(returns: ::ferrosol_sdk::Type) -> __sdk::FunctionSchema {
                    __sdk::signature(#text, ::std::vec![#(#parameters),*], #is_variadic, returns)
                }

                fn from_arguments(
                    arguments: &[::ferrosol_sdk::Value],
                ) -> ::std::result::Result<Self, ::ferrosol_sdk::FunctionError> {
                    ::std::result::Result::Ok(Self { #(#members),* })
                }
            }
        };
    })
}
