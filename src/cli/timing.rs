//! `--time-passes`: adds up the time spent in the `tracing` spans of passes and stages.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tracing::field::{Field, Visit};
use tracing::{Subscriber, span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::{Error, ErrorKind, Result};

/// The total for each name, in the order of first appearance.
#[derive(Clone, Default)]
pub(super) struct Timing(Arc<Mutex<Vec<(String, Duration)>>>);

struct Running {
    name: String,
    start: Instant,
}

impl Visit for Running {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "name" {
            self.name = value.into();
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
}

impl Timing {
    /// Starts to listen to all threads.
    pub(super) fn start() -> Result<Timing> {
        let timing = Timing::default();
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(timing.clone()))
            .map_err(|error| Error::new(ErrorKind::Usage, format!("cannot time the passes: {error}")))?;
        Ok(timing)
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Timing {
    fn on_new_span(&self, attributes: &span::Attributes<'_>, id: &span::Id, context: Context<'_, S>) {
        if let ("pass" | "stage", Some(span)) = (attributes.metadata().name(), context.span(id)) {
            let mut running = Running { name: String::new(), start: Instant::now() };
            attributes.record(&mut running);
            span.extensions_mut().insert(running);
        }
    }

    fn on_close(&self, id: span::Id, context: Context<'_, S>) {
        let Some(running) = context.span(&id).and_then(|span| span.extensions_mut().remove::<Running>()) else {
            return;
        };
        let mut totals = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match totals.iter_mut().find(|(name, _)| *name == running.name) {
            Some((_, total)) => *total += running.start.elapsed(),
            None => totals.push((running.name, running.start.elapsed())),
        }
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let totals = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
        for (name, time) in totals.iter() {
            writeln!(out, "{:10.3} ms  {name}", milliseconds(*time))?;
        }
        write!(out, "{:10.3} ms  total", milliseconds(totals.iter().map(|(_, time)| *time).sum()))
    }
}
