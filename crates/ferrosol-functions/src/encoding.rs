//! Base64 and URL encoding.

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::PAD},
};
use ferrosol_value::{Type, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{
    Error, Function,
    call::Call,
    charsets::Charset,
    error::Result,
    function::{function, on_string, string},
    gzip, limits,
};

const BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

pub(crate) fn functions() -> Vec<Function> {
    vec![
        on_string("base64decode", |call| utf8(from_base64(call)?)),
        on_string("base64encode", |call| Ok(to_base64(call.str(0).as_bytes()))),
        on_string("base64gunzip", |call| utf8(gzip::decompress(&from_base64(call)?)?)),
        on_string("base64gzip", |call| Ok(to_base64(&gzip::compress(call.str(0).as_bytes())))),
        on_string("urldecode", urldecode),
        on_string("urlencode", urlencode),
        function("textdecodebase64", [string("source"), string("encoding")], Type::String, |call| {
            let text = charset(call)?.decode(&from_base64(call)?);
            text.map(Value::from).ok_or_else(|| Error::at(0, "the bytes are not text in that encoding"))
        }),
        function("textencodebase64", [string("string"), string("encoding")], Type::String, |call| {
            let bytes = charset(call)?.encode(call.str(0));
            bytes.map(|bytes| to_base64(&bytes)).ok_or_else(|| Error::at(0, "has a character that the encoding lacks"))
        }),
    ]
}

pub(crate) fn to_base64(bytes: &[u8]) -> Value {
    BASE64.encode(bytes).into()
}

/// Decodes Base64 that may be broken into lines.
pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    BASE64.decode(text.replace(['\r', '\n'], "")).ok()
}

/// Decodes the first argument.
pub(crate) fn from_base64(call: &Call<'_>) -> Result<Vec<u8>> {
    decode_base64(call.str(0)).ok_or_else(|| Error::at(0, "is not valid Base64"))
}

fn utf8(bytes: Vec<u8>) -> Result {
    String::from_utf8(bytes).map(Value::from).map_err(|_| Error::at(0, "the decoded bytes are not UTF-8 text"))
}

fn charset(call: &Call<'_>) -> Result<Charset> {
    Charset::named(call.str(1))
        .ok_or_else(|| Error::at(1, "is not the IANA name of a supported encoding").quoting(call.str(1)))
}

fn urlencode(call: &Call<'_>) -> Result {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b' ').remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let out = utf8_percent_encode(call.str(0), ESCAPED).to_string().replace(' ', "+");
    limits::check_bytes(out.len()).map(|()| out.into())
}

fn urldecode(call: &Call<'_>) -> Result {
    let text = call.str(0).replace('+', " ");
    if !text.split('%').skip(1).all(|part| part.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2) {
        return Err(Error::at(0, "a % must be followed by two hexadecimal digits"));
    }
    Ok(percent_decode_str(&text).decode_utf8_lossy().into())
}
