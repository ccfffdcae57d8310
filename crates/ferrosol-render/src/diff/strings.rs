//! Prints scalars, looking inside strings that hold JSON or several lines.

use ferrosol_value::{MAX_DEPTH, Value};

use super::{Diff, Differ, Edit, Pair, Place, Printer, Scalar, align, embedded};
use crate::page::{Page, Tone};

/// What a scalar turns out to hold.
enum Content<'a> {
    Json(Value),
    Lines(&'a str),
    Simple,
}

impl<'a> Content<'a> {
    fn of(scalar: &Scalar<'a>, at: Place) -> Self {
        let Scalar::Text(text) = *scalar else { return Self::Simple };
        // JSON may hold strings that hold JSON, without end.
        match (at.depth < MAX_DEPTH).then(|| embedded::document(text)).flatten() {
            Some(value) => Self::Json(value),
            _ if text.contains('\n') => Self::Lines(text.trim()),
            _ => Self::Simple,
        }
    }
}

impl Printer<'_> {
    pub(super) fn scalars(&mut self, diff: &Diff<'_>, before: &Scalar<'_>, after: &Scalar<'_>, at: Place) {
        let forces = diff.forces || at.forces;
        if diff.edit != Edit::Change {
            let scalar = if diff.edit == Edit::Remove { before } else { after };
            return self.one_side(scalar, Content::of(scalar, at), diff.edit, forces, at);
        }
        match (Content::of(before, at), Content::of(after, at)) {
            (Content::Json(old), Content::Json(new)) => self.json(Some(&old), Some(&new), Edit::Change, forces, at),
            (old @ Content::Json(_), new) | (old, new @ Content::Json(_)) => {
                self.one_side(before, old, Edit::Remove, false, at.with_bare_removal(true));
                self.arrow();
                self.one_side(after, new, Edit::Add, false, at);
            }
            (Content::Simple, Content::Simple) => {
                self.scalar(before);
                self.arrow();
                self.scalar(after);
                self.forces(forces);
            }
            (old, new) => self.changed_lines(&lines(before, &old), &lines(after, &new), forces, at),
        }
    }

    fn one_side(&mut self, scalar: &Scalar<'_>, content: Content<'_>, edit: Edit, forces: bool, at: Place) {
        match content {
            Content::Json(value) => {
                let (before, after) = ((edit != Edit::Add).then_some(&value), (edit != Edit::Remove).then_some(&value));
                self.json(before, after, edit, forces, at);
            }
            Content::Lines(text) => {
                self.heredoc(text.split('\n').map(|line| (Edit::Keep, line)), forces, at);
                self.removal(edit, at);
            }
            Content::Simple => {
                self.scalar(scalar);
                self.removal(edit, at.with_bare_removal(at.bare_removal || *scalar == Scalar::Null));
                self.forces(forces);
            }
        }
    }

    fn changed_lines(&mut self, before: &[&str], after: &[&str], forces: bool, at: Place) {
        let [old, new] = align::classes([before.iter(), after.iter()]);
        let links = match self.compact {
            true => align::around_common(&old, &new, |_, _| false),
            false => align::as_list(&old, &new, |_, _| false),
        };
        let rows = links.into_iter().flat_map(|link| match link {
            (Some(b), Some(a)) if old[b] == new[a] => [Some((Edit::Keep, before[b])), None],
            (b, a) => [b.map(|b| (Edit::Remove, before[b])), a.map(|a| (Edit::Add, after[a]))],
        });
        self.heredoc(rows.flatten(), forces, at);
    }

    fn heredoc<'t>(&mut self, lines: impl Iterator<Item = (Edit, &'t str)>, forces: bool, at: Place) {
        self.page.push("<<-EOT");
        self.forces(forces);
        self.page.end_line();
        for (edit, line) in lines {
            self.row(at.inner(), edit).push(line.strip_suffix('\r').unwrap_or(line)).end_line();
        }
        self.row(at, Edit::Keep).push("EOT");
    }

    fn json(&mut self, before: Option<&Value>, after: Option<&Value>, edit: Edit, forces: bool, at: Place) {
        let diff = Differ::new(self.compact).untyped(Pair::of(before, after));
        let only_spacing = edit == Edit::Change && diff.edit == Edit::Keep;
        let mut body = Page::new(self.page.ink());
        let inner = Place { whole: at.whole || only_spacing, ..at.inner().with_bare_removal(true) };
        Printer { page: &mut body, ..*self }.diff(&diff, inner);
        let body = body.finish();
        let on_one_row = !body.contains('\n');

        self.page.push("jsonencode(");
        if on_one_row {
            self.page.append(&body).push(")");
        }
        match (only_spacing, forces) {
            (true, true) => self.page.spaces(1).paint(Tone::Removed, "# whitespace changes force replacement"),
            (true, false) => self.page.push(" # whitespace changes"),
            (false, _) => self.page,
        };
        if on_one_row {
            return self.forces(forces && !only_spacing);
        }
        self.page.end_line();
        self.row(inner, if diff.edit == Edit::Change { Edit::Change } else { Edit::Keep }).append(&body);
        self.forces(forces && !only_spacing);
        self.page.end_line();
        self.row(at, Edit::Keep).push(")");
        self.removal(edit, at);
    }
}

/// The lines of one side of a changed string, where either side has several.
fn lines<'a>(scalar: &Scalar<'a>, content: &Content<'a>) -> Vec<&'a str> {
    match (content, scalar) {
        (Content::Lines(text), _) | (_, Scalar::Text(text)) => text.split('\n').collect(),
        _ => vec!["null"],
    }
}
