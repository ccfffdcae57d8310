//! Cuts an indented state file into its resources, so that all cores can read it.
//!
//! A JSON string cannot hold a line break, so these patterns only ever match structure. The cuts are still only a
//! guess: if any piece fails to parse, the caller reads the file whole.

use memchr::memmem;

const LIST_START: &str = "\n  \"resources\": [\n    {";
const BETWEEN: &str = "\n    },\n    {";
const LIST_END: &str = "\n    }\n  ]";

/// Below this size, starting threads costs more than it saves.
const WORTHWHILE: usize = 256 << 10;

pub(super) struct Pieces<'a> {
    /// The file with the member `"ferrosol_cut": true` in place of its resources.
    pub frame: String,
    /// The resources, with commas between.
    list: &'a str,
}

pub(super) fn cut(text: &str) -> Option<Pieces<'_>> {
    if text.len() < WORTHWHILE {
        return None;
    }
    let start = memmem::find(text.as_bytes(), LIST_START.as_bytes())?;
    let end = memmem::rfind(text.as_bytes(), format!("{LIST_END},\n  \"check_results\"").as_bytes())
        .or_else(|| memmem::rfind(text.as_bytes(), LIST_END.as_bytes()))?;
    let list = text.get(start + LIST_START.len() - "{".len()..end + "\n    }".len())?;
    Some(Pieces { frame: format!("{}\"ferrosol_cut\":true{}", &text[..start], &text[end + LIST_END.len()..]), list })
}

impl<'a> Pieces<'a> {
    pub fn resources(&self) -> Vec<&'a str> {
        let mut resources = Vec::new();
        let mut start = 0;
        for at in memmem::find_iter(self.list.as_bytes(), BETWEEN) {
            resources.push(&self.list[start..at + "\n    }".len()]);
            start = at + BETWEEN.len() - "{".len();
        }
        resources.push(&self.list[start..]);
        resources
    }
}
