//! Cuts an indented state file into its resources, so that all cores can read it.
//!
//! A JSON string cannot hold a line break, so these patterns only ever match structure. The cuts are still only a
//! guess: if any piece fails to parse, the caller reads the file whole.

use memchr::memmem;

const LIST_START: &str = "\n  \"resources\": [\n    ";
const RESOURCE_END: &str = "\n    }";
const NEXT: &str = ",\n    ";
const LIST_END: &str = "\n  ]";

/// Below this size, starting threads costs more than it saves.
const WORTHWHILE: usize = 256 << 10;

pub(super) struct Pieces<'a> {
    /// The file with the member `"ferrosol_cut": true` in place of its resources.
    pub frame: String,
    pub resources: Vec<&'a str>,
}

pub(super) fn cut(text: &str) -> Option<Pieces<'_>> {
    if text.len() < WORTHWHILE {
        return None;
    }
    let (head, list) = text.split_at(memmem::find(text.as_bytes(), LIST_START.as_bytes())?);
    let (mut rest, mut resources) = (&list[LIST_START.len()..], Vec::new());
    let finder = memmem::Finder::new(RESOURCE_END);
    loop {
        let (resource, after) = rest.split_at(finder.find(rest.as_bytes())? + RESOURCE_END.len());
        resources.push(resource);
        if let Some(tail) = after.strip_prefix(LIST_END) {
            return Some(Pieces { frame: format!("{head}\"ferrosol_cut\":true{tail}"), resources });
        }
        rest = after.strip_prefix(NEXT)?;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_as_terraform_indents_it_is_cut() {
        let resource = format!("{{\n      \"name\": \"{}\"\n    }}", "x".repeat(super::WORTHWHILE));
        let text = format!("{{\n  \"version\": 4,\n  \"resources\": [\n    {resource},\n    {resource}\n  ]\n}}");
        let pieces = super::cut(&text).unwrap();
        assert_eq!(pieces.frame, "{\n  \"version\": 4,\"ferrosol_cut\":true\n}");
        assert!(pieces.resources == [&resource, &resource]);
    }
}
