//! Reads the journal of a run that did not finish, and decides what becomes of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrosol_hcl::Diagnostic;
use ferrosol_model::addr::AbsInstance;
use ferrosol_model::state::{Operation, Slot, State, StateUpdate};

use super::{FORMAT, FORMAT_PREFIX, KEYS, MARK, Mark, SEALED_UPDATE, UPDATE, claim, parse_line};
use crate::disk::{self, PrivateFile};
use crate::encryption::{Opener, Protection};
use crate::os;
use crate::store::Failure;

/// A journal that no run is writing. No other run can take it while this exists.
pub struct Abandoned {
    file: PrivateFile,
    marks: Vec<Mark>,
    updates: Vec<StateUpdate>,
    /// Whether a sound line follows an unsound one. A crash can only tear the last.
    damaged: bool,
}

pub enum Verdict {
    /// The run had done nothing.
    Empty,
    Fits,
    Misfit,
}

impl Abandoned {
    /// One that cannot be opened counts, so that it is not passed over in silence.
    pub fn exists(path: &Path) -> bool {
        !matches!(Self::claim(path), Ok(None))
    }

    fn claim(path: &Path) -> Result<Option<PrivateFile>, Failure> {
        match os::private().open(path) {
            Ok(file) => claim(PrivateFile { file, path: path.into() }),
            Err(_) if !path.exists() => Ok(None),
            Err(error) => Err(disk::failure("open", path, &error)),
        }
    }

    pub fn open(path: &Path, protection: &Protection) -> Result<Option<Self>, Failure> {
        let Some(file) = Self::claim(path)? else { return Ok(None) };
        let bytes = file.read()?;
        let mut journal = Self { file, marks: Vec::new(), updates: Vec::new(), damaged: false };
        let mut lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
        let format = lines.next().and_then(|line| line.strip_prefix(FORMAT_PREFIX.as_bytes()));
        if format.is_some_and(|format| format != FORMAT.as_bytes() && str::from_utf8(format).is_ok_and(is_number)) {
            return Err("it was written by a later release of Ferrosol".into());
        }
        let (mut opener, mut torn) = (None, format.is_none());
        for line in lines {
            match parse_line(line) {
                Some((kind, record)) => {
                    journal.damaged |= torn;
                    journal.add(kind, record, protection, &mut opener)?;
                }
                None => torn = true,
            }
        }
        Ok(Some(journal))
    }

    fn add(
        &mut self,
        kind: u8,
        record: &[u8],
        protection: &Protection,
        opener: &mut Option<Opener>,
    ) -> Result<(), Failure> {
        let unreadable = |error: serde_json::Error| format!("a record is not valid: {error}");
        let json = match kind {
            KEYS => {
                *opener = Some(protection.opener(&serde_json::from_slice(record).map_err(unreadable)?)?);
                return Ok(());
            }
            MARK => {
                self.marks.push(serde_json::from_slice(record).map_err(unreadable)?);
                return Ok(());
            }
            UPDATE => protection.allow_plain().map(|()| record.to_vec())?,
            SEALED_UPDATE => {
                let sealed = BASE64_STANDARD.decode(record).map_err(|_| "a record is not base64")?;
                opener.as_ref().ok_or("the record of its keys is damaged")?.open(&sealed)?.0
            }
            _ => return Err("it has a kind of record that this release does not know".into()),
        };
        self.updates.push(StateUpdate::from_json(json).map_err(|error| format!("a record is not valid: {error}"))?);
        Ok(())
    }

    /// Judges the journal against the stored state and the checksum of its bytes.
    pub fn verdict(&self, stored: Option<&State>, checksum: u32) -> Verdict {
        let last_certain = self.marks.iter().rposition(|mark| mark.checksum.is_none()).unwrap_or_default();
        let fits = |mark: &Mark| {
            mark.serial == stored.map(|state| state.serial)
                && stored.is_none_or(|state| state.lineage == mark.lineage)
                && mark.checksum.is_none_or(|expected| expected == checksum)
        };
        if self.updates.is_empty() && !self.damaged {
            Verdict::Empty
        } else if self.marks[last_certain..].iter().any(fits) {
            Verdict::Fits
        } else {
            Verdict::Misfit
        }
    }

    /// That of the last snapshot that the run tried to write.
    pub fn intended_lineage(&self) -> Option<&str> {
        self.marks.last().map(|mark| mark.lineage.as_str()).filter(|lineage| !lineage.is_empty())
    }

    pub fn replay(&self, state: &mut State) {
        self.updates.iter().for_each(|update| state.apply(update.clone()));
    }

    /// Durably notes a snapshot, in case recovery itself is cut short.
    pub fn mark(&self, mark: &Mark) -> Result<(), Failure> {
        // Whatever a crash left after the last whole line is of no use, and must not look like damage.
        let whole = self.file.read()?.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end as u64 + 1);
        self.file.truncate(whole)?;
        self.file.write_at(&mark.line(), whole)?;
        self.file.sync()
    }

    pub fn discard(self) -> Result<(), Failure> {
        disk::remove(&self.file.path)
    }

    /// Ends a journal whose updates are now stored, and says what was recovered.
    pub fn conclude(self) -> Result<Diagnostic, Failure> {
        let (finished, in_flight) = self.operations();
        let count = finished.len();
        let mut detail = format!(
            "An apply ended before it had stored all of its work. Its journal recorded {count} {}, and the state now \
             holds all that it recorded.{in_flight}",
            if count == 1 { "resource instance" } else { "resource instances" },
        );
        if self.damaged {
            let kept = self.keep()?;
            detail += &format!(
                "\n\nSome of the journal's records were damaged and skipped. It is kept in {}.",
                kept.display()
            );
        } else {
            disk::remove(&self.file.path)?;
        }
        let notice = Diagnostic::warning("Recovered an unfinished apply", detail);
        Ok(if in_flight.is_empty() { notice } else { notice.with_hint(IMPORT_HINT) })
    }

    /// Ends the journal of a run that stored its work but is leaving operations behind, and names them.
    pub fn into_in_flight(self) -> Option<Diagnostic> {
        let in_flight = self.operations().1;
        let detail = format!("All finished work is in the state.{in_flight}");
        // If it stays, the next command names the same operations.
        let _ = self.discard();
        (!in_flight.is_empty()).then(|| Diagnostic::warning("The apply was abandoned", detail).with_hint(IMPORT_HINT))
    }

    /// Moves a journal that does not fit out of the way, and says why.
    pub fn set_aside(self, stored: Option<&State>) -> Result<Diagnostic, Failure> {
        let mark = self.marks.iter().rfind(|mark| mark.checksum.is_none());
        let reason = match (mark, stored) {
            (None, _) => "the record of which state it belongs to is damaged".into(),
            (_, None) => "the state that it belongs to is gone".into(),
            (Some(Mark { serial: None, .. }), _) => "it began with no state, and something else has written one".into(),
            (Some(mark), Some(state)) if mark.lineage != state.lineage => {
                format!("it belongs to the lineage {}, and the state has {}", mark.lineage, state.lineage)
            }
            (Some(Mark { serial: Some(serial), .. }), Some(state)) => {
                format!("it follows serial {serial}, and something else has since written serial {}", state.serial)
            }
        };
        let (finished, in_flight) = self.operations();
        let mut detail = format!(
            "An apply ended before it had stored all of its work, but its journal was not replayed: {reason}. It is \
             kept in {}, with the attributes of each object.",
            self.keep()?.display()
        );
        if !finished.is_empty() {
            detail += &format!("\n\nThat apply changed these, and the state may not show it:{}", rows(finished));
        }
        Ok(Diagnostic::warning("A journal does not fit the state", detail + &in_flight).with_hint(IMPORT_HINT))
    }

    fn keep(&self) -> Result<PathBuf, Failure> {
        let kept = disk::stamped(&self.file.path, "kept");
        disk::rename(&self.file.path, &kept).map(|()| kept)
    }

    /// The instances whose operations ended, and a paragraph on those whose operations did not.
    fn operations(&self) -> (BTreeSet<&AbsInstance>, String) {
        let mut finished = BTreeSet::new();
        let mut started = BTreeMap::<(&AbsInstance, &Slot), Operation>::new();
        for update in &self.updates {
            match update {
                StateUpdate::Started { addr, slot, operation } => drop(started.insert((addr, slot), *operation)),
                StateUpdate::Objects { addr, slots, .. } => {
                    if slots.iter().filter(|(slot, _)| started.remove(&(addr, slot)).is_some()).count() > 0 {
                        finished.insert(addr);
                    }
                }
                StateUpdate::Output { .. } | StateUpdate::Checks(_) => {}
            }
        }
        if started.is_empty() {
            return (finished, String::new());
        }
        let in_flight = rows(started.into_iter().map(|((addr, slot), operation)| match slot {
            Some(key) => format!("{operation} {addr} (deposed object {key})"),
            None => format!("{operation} {addr}"),
        }));
        (finished, format!("\n\nThese operations were in flight, and may or may not have taken effect:{in_flight}"))
    }
}

const IMPORT_HINT: &str = "An object that exists but is missing from the state would be created twice: adopt it with \
                           \"ferrosol import ADDRESS ID\". A plan finds updates and deletions by itself.";

fn is_number(text: &str) -> bool {
    text.parse::<u32>().is_ok()
}

fn rows(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    items.into_iter().map(|item| format!("\n  {item}")).collect()
}
