//! Passing over JSON at speed, as most of a state file is passed over at least once.
//!
//! Each function gives what follows its part of the text, or nothing if that is not JSON. The reader then says why.

use super::runs;

/// `room` is how many arrays and objects may still nest.
#[inline(always)]
pub(super) fn value(text: &[u8], room: usize) -> Option<&[u8]> {
    match text {
        [b'"', rest @ ..] => string(rest),
        [b'{', rest @ ..] => object(rest, room.checked_sub(1)?),
        [b'[', rest @ ..] => array(rest, room.checked_sub(1)?),
        [b'n', b'u', b'l', b'l', rest @ ..] | [b't', b'r', b'u', b'e', rest @ ..] => Some(rest),
        [b'f', b'a', b'l', b's', b'e', rest @ ..] => Some(rest),
        _ => number(text),
    }
}

fn object(text: &[u8], room: usize) -> Option<&[u8]> {
    members(text, b'}', |member| {
        let content = match string(member.strip_prefix(b"\"")?)? {
            [b':', b' ', content @ ..] => content,
            rest => white_space(rest).strip_prefix(b":")?,
        };
        value(white_space(content), room)
    })
}

fn array(text: &[u8], room: usize) -> Option<&[u8]> {
    members(text, b']', |member| value(member, room))
}

#[inline(always)]
fn members<'a>(text: &'a [u8], close: u8, member: impl Fn(&'a [u8]) -> Option<&'a [u8]>) -> Option<&'a [u8]> {
    let mut text = white_space(text);
    if let Some(rest) = text.strip_prefix(&[close]) {
        return Some(rest);
    }
    loop {
        match white_space(member(text)?) {
            [b',', rest @ ..] => text = white_space(rest),
            rest => return rest.strip_prefix(&[close]),
        }
    }
}

#[inline(always)]
pub(super) fn white_space(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b'!'..=u8::MAX, ..] => return text,
            [b'\n', rest @ ..] => &rest[runs::spaces(rest)..],
            [b' ' | b'\t' | b'\r', rest @ ..] => rest,
            _ => return text,
        }
    }
}

/// From after the opening quote.
#[inline(always)]
fn string(mut text: &[u8]) -> Option<&[u8]> {
    loop {
        text = match &text[runs::plain_text(text)..] {
            [b'"', rest @ ..] => return Some(rest),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => rest,
            [b'\\', b'u', a, b, c, d, rest @ ..] if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) => rest,
            _ => return None,
        }
    }
}

fn number(text: &[u8]) -> Option<&[u8]> {
    let text = text.strip_prefix(b"-").unwrap_or(text);
    let text = text.strip_prefix(b"0").or_else(|| digits(text))?;
    match text.strip_prefix(b".").map_or(Some(text), digits)? {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => digits(exponent),
        rest => Some(rest),
    }
}

fn digits(text: &[u8]) -> Option<&[u8]> {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (count > 0).then(|| &text[count..])
}
