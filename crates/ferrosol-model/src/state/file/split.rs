//! Cuts an indented state file into its resources, and a large resource into its objects, for all cores to read.
//!
//! A JSON string cannot hold a line break, so these patterns only ever match structure. The cuts are still only a
//! guess: if any piece fails to parse, the caller reads the file whole.

use std::fmt::Write;
use std::sync::LazyLock;

use ferrosol_value::json;
use memchr::memmem;

/// How a list of JSON objects is laid out.
pub(super) struct List {
    start: &'static str,
    item_end: &'static str,
    next: &'static str,
    end: &'static str,
}

pub(super) const RESOURCES: List =
    List { start: "\n  \"resources\": [\n    ", item_end: "\n    }", next: ",\n    ", end: "\n  ]" };
pub(super) const OBJECTS: List = List {
    start: "\n      \"instances\": [\n        ",
    item_end: "\n        }",
    next: ",\n        ",
    end: "\n      ]",
};

const OBJECT_MEMBER: &str = "\n          \"";
/// The members that stay text, and are most of the file.
const BULKY: [&str; 3] = ["attributes\": ", "identity\": ", "dependencies\": "];

/// Below this size, starting threads costs more than it saves.
const WORTHWHILE: usize = 256 << 10;

pub(super) struct Pieces<'a> {
    /// The text with the list empty.
    pub frame: String,
    pub items: Vec<&'a str>,
}

/// Takes apart a list that is a member of the object `text`.
pub(super) fn cut<'a>(text: &'a str, list: &List) -> Option<Pieces<'a>> {
    if text.len() < WORTHWHILE {
        return None;
    }
    let (head, mut rest) = text.split_at(memmem::find(text.as_bytes(), list.start.as_bytes())? + list.start.len());
    // That would not close the object if the list lay deeper.
    let closed = [head, "]}"].concat();
    json::prefix_length(closed.as_bytes()).ok().filter(|length| *length == closed.len())?;
    let mut items = Vec::new();
    let finder = memmem::Finder::new(list.item_end);
    loop {
        let (item, after) = rest.split_at(finder.find(rest.as_bytes())? + list.item_end.len());
        items.push(item);
        if let Some(tail) = after.strip_prefix(list.end) {
            return Some(Pieces { frame: [head, "]", tail].concat(), items });
        }
        rest = after.strip_prefix(list.next)?;
    }
}

/// A piece with the bulky members of its objects taken out, and checked to be JSON. `serde_json` would go through
/// them twice, and each time more slowly.
pub(super) struct Hollowed<'a> {
    /// It has the position in `members` in the place of each.
    pub frame: String,
    pub members: Vec<&'a str>,
}

pub(super) fn hollow(mut rest: &str) -> Option<Hollowed<'_>> {
    static FINDER: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new(OBJECT_MEMBER));
    let (mut frame, mut members) = (String::with_capacity(512), Vec::new());
    while let Some(found) = FINDER.find(rest.as_bytes()) {
        let named = &rest[found + OBJECT_MEMBER.len()..];
        let value = BULKY.iter().find_map(|name| named.strip_prefix(name)).filter(|it| it.starts_with(['{', '[']));
        let after = value.unwrap_or(named);
        frame.push_str(&rest[..rest.len() - after.len()]);
        rest = after;
        if value.is_some() {
            let member;
            (member, rest) = rest.split_at_checked(json::prefix_length(rest.as_bytes()).ok()?)?;
            // The space keeps what follows from becoming part of the number.
            write!(frame, "{} ", members.len()).ok()?;
            members.push(member);
        }
    }
    frame.push_str(rest);
    Some(Hollowed { frame, members })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_as_terraform_indents_it_is_cut() {
        let resource = format!("{{\n      \"name\": \"{}\"\n    }}", "x".repeat(super::WORTHWHILE));
        let text = format!("{{\n  \"version\": 4,\n  \"resources\": [\n    {resource},\n    {resource}\n  ]\n}}");
        let pieces = super::cut(&text, &super::RESOURCES).unwrap();
        assert_eq!(pieces.frame, "{\n  \"version\": 4,\n  \"resources\": [\n    ]\n}");
        assert!(pieces.items == [&resource, &resource]);
        assert!(super::cut(&format!("{{\"other\": {text}}}"), &super::RESOURCES).is_none());
    }

    #[test]
    fn bulky_members_are_taken_out_if_they_are_json() {
        let object = |attributes| format!("\n          \"attributes\": {attributes},\n          \"identity\": null");
        let text = object(r#"{"a": ["\"}"]}"#);
        let hollowed = super::hollow(&text).unwrap();
        assert_eq!((hollowed.frame, hollowed.members), (object("0 "), vec![r#"{"a": ["\"}"]}"#]));
        for broken in [r#"{"a": 01}"#, r#"{"a": "\x"}"#, "{\"a\": \"\t\"}", r#"{"a" 1}"#, "[1,]", "[1"] {
            assert!(super::hollow(&object(broken)).is_none(), "{broken}");
        }
    }
}
