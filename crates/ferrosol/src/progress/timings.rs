//! `-timings`: where a run's time went.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use ferrosol_engine::{Activity, Step};
use ferrosol_model::addr::AbsInstance;
use serde_json::json;

use crate::ui::{BOLD, Ui, printable};

/// How many objects, and how many steps of a critical path, are listed.
const LISTED: usize = 10;
/// Quicker steps of a critical path would print as zero.
const NOTICEABLE: Duration = Duration::from_micros(500);

type Rows = Vec<(String, Duration)>;

pub struct Timings {
    start: Instant,
    phases: Rows,
    critical_paths: Vec<(&'static str, Rows)>,
    /// The time in which each provider, or `local-exec`, had a step in flight.
    providers: BTreeMap<String, Busy>,
    any_provider: Busy,
    objects: HashMap<AbsInstance, Duration>,
}

/// Measures the union of overlapping intervals.
#[derive(Default)]
struct Busy {
    in_flight: usize,
    since: Option<Instant>,
    total: Duration,
}

impl Busy {
    fn enter(&mut self) {
        self.in_flight += 1;
        self.since.get_or_insert_with(Instant::now);
    }

    fn leave(&mut self) {
        self.in_flight = self.in_flight.saturating_sub(1);
        self.total += self.since.take_if(|_| self.in_flight == 0).map_or(Duration::ZERO, |since| since.elapsed());
    }
}

impl Timings {
    pub fn new() -> Self {
        Self {
            start: Instant::now(),
            phases: Vec::new(),
            critical_paths: Vec::new(),
            providers: BTreeMap::new(),
            any_provider: Busy::default(),
            objects: HashMap::new(),
        }
    }

    pub fn add_phase(&mut self, phase: &'static str, elapsed: Duration, critical_path: &[(String, Duration)]) {
        self.phases.push((phase.to_owned(), elapsed));
        self.critical_paths.push((phase, longest_in_order(critical_path)));
    }

    pub fn started(&mut self, step: Step<'_>) {
        self.any_provider.enter();
        self.provider(step).enter();
    }

    pub fn finished(&mut self, step: Step<'_>, elapsed: Duration) {
        self.any_provider.leave();
        self.provider(step).leave();
        // A provisioner's time is part of its object's creation or deletion.
        if step.activity != Activity::Provision {
            *self.objects.entry(step.address.clone()).or_default() += elapsed;
        }
    }

    fn provider(&mut self, step: Step<'_>) -> &mut Busy {
        let name = if step.activity == Activity::Provision { "local-exec".to_owned() } else { step.provider.short() };
        self.providers.entry(name).or_default()
    }

    pub fn report(self, ui: &Ui) {
        let total = self.start.elapsed();
        let mut objects: Vec<_> = self.objects.into_iter().collect();
        objects.sort_by_key(|(_, time)| Reverse(*time));
        let slowest = objects.iter().take(LISTED).map(|(address, time)| (address.to_string(), *time)).collect();
        let mut workers = vec![("engine and start-up".to_owned(), total.saturating_sub(self.any_provider.total))];
        workers.extend(self.providers.into_iter().map(|(name, busy)| (name, busy.total)));

        let mut sections: Vec<(String, Rows)> = vec![
            ("Phases".into(), self.phases),
            ("Time spent in".into(), workers),
            ("Slowest objects".into(), slowest),
        ];
        sections
            .extend(self.critical_paths.into_iter().map(|(phase, rows)| (format!("Critical path of {phase}"), rows)));
        sections.retain(|(_, rows)| !rows.is_empty());

        let title = format!("Timings: {:.3}s in all", total.as_secs_f64());
        let mut text = format!("\n{}", ui.paint(BOLD, &title));
        let mut listed = Vec::new();
        for (heading, rows) in sections {
            text += &format!("\n  {heading}:");
            rows.iter()
                .for_each(|(name, time)| text += &format!("\n  {:9.3}s  {}", time.as_secs_f64(), printable(name)));
            let rows: Vec<_> =
                rows.iter().map(|(name, time)| json!({"name": name, "seconds": time.as_secs_f64()})).collect();
            listed.push(json!({"title": heading, "rows": rows}));
        }
        ui.say(&text);
        ui.event("ferrosol_timings", &title, &json!({"seconds": total.as_secs_f64(), "sections": listed}));
    }
}

/// The slowest steps of a path, in the path's order.
fn longest_in_order(path: &[(String, Duration)]) -> Rows {
    let mut indexes: Vec<_> = (0..path.len()).filter(|index| path[*index].1 >= NOTICEABLE).collect();
    indexes.sort_by_key(|index| Reverse(path[*index].1));
    indexes.truncate(LISTED);
    indexes.sort_unstable();
    indexes.into_iter().map(|index| path[index].clone()).collect()
}
