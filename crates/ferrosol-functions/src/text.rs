//! Characters and case, as the language counts and maps them.

use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_segmentation::UnicodeSegmentation;

/// The grapheme clusters of Unicode 15.0, which unlike later versions does not join Indic conjuncts.
pub(crate) fn graphemes(text: &str) -> impl Iterator<Item = &str> {
    text.graphemes(true).flat_map(|mut cluster| {
        std::iter::from_fn(move || {
            let mut pairs = cluster.chars().zip(cluster.char_indices().skip(1));
            let end = pairs
                .find(|(before, (_, after))| is_conjunct(*before, *after))
                .map_or(cluster.len(), |(_, (at, _))| at);
            let (first, rest) = cluster.split_at(end);
            cluster = rest;
            Some(first).filter(|first| !first.is_empty())
        })
    })
}

fn is_conjunct(before: char, after: char) -> bool {
    let joins = matches!(get_general_category(before), Category::NonspacingMark | Category::SpacingMark)
        || before == '\u{200d}';
    joins && get_general_category(after) == Category::OtherLetter && !matches!(after, '\u{e33}' | '\u{eb3}')
}

/// The simple upper case, which is always one character.
pub(crate) fn upper(character: char) -> char {
    let shifted = |by: u32| char::from_u32(u32::from(character) + by).unwrap_or(character);
    match (character, character.to_uppercase()) {
        (_, mut mapped) if mapped.len() == 1 => mapped.next().unwrap_or(character),
        ('ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ', _) => shifted(8),
        ('ᾳ' | 'ῃ' | 'ῳ', _) => shifted(9),
        _ => character,
    }
}

pub(crate) fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

pub(crate) fn title(character: char) -> char {
    match character {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        'ა'..='ჿ' => character,
        _ => upper(character),
    }
}
