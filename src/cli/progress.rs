//! Shows progress: a line for each task on a terminal, and an occasional plain line in a log.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use folkways_core::{Control, Progress, TaskId, Unit};
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressState, ProgressStyle};

use super::terminal::{ask, complain, plain};

const REDRAW: Duration = Duration::from_millis(200);
const LOG_EVERY: Duration = Duration::from_secs(30);

static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

struct Display {
    /// Each task's bar, and when it last wrote to the log.
    bars: HashMap<TaskId, (ProgressBar, Instant)>,
    is_terminal: bool,
}

pub fn control() -> Control {
    let is_terminal = io::stderr().is_terminal();
    let display = Mutex::new(Display { bars: HashMap::new(), is_terminal });
    Control::new(move |event| display.lock().unwrap_or_else(PoisonError::into_inner).show(event))
        .with_confirm((is_terminal && io::stdin().is_terminal()).then_some(ask))
}

/// Writes a line to standard error without garbling the bars.
pub fn above_bars(prefix: &str, text: &str) {
    SCREEN.suspend(|| complain(prefix, text));
}

impl Display {
    fn show(&mut self, event: Progress<'_>) {
        match event {
            Progress::Began { task, label, total, unit } => {
                let bar = SCREEN.add(ProgressBar::new(total).with_style(style(total, unit)).with_prefix(plain(label)));
                if self.is_terminal {
                    bar.enable_steady_tick(REDRAW);
                }
                self.bars.insert(task, (bar, Instant::now()));
            }
            Progress::Advanced { task, by } => self.update(task, |bar| bar.inc(by)),
            Progress::Detail { task, text } => self.update(task, |bar| bar.set_message(plain(text))),
            Progress::Ended { task } => {
                if let Some((bar, _)) = self.bars.remove(&task) {
                    bar.finish_and_clear();
                    SCREEN.remove(&bar);
                }
            }
            Progress::Notice(text) => above_bars("note: ", text),
        }
    }

    fn update(&mut self, task: TaskId, change: impl FnOnce(&ProgressBar)) {
        let Some((bar, logged)) = self.bars.get_mut(&task) else { return };
        change(bar);
        if !self.is_terminal && logged.elapsed() >= LOG_EVERY {
            *logged = Instant::now();
            let (done, total) = (bar.position(), bar.length().unwrap_or(0));
            let pace = pace(done, total, bar.elapsed(), bar.per_sec());
            complain("", format!("{}: {done}/{total}{pace} {}", bar.prefix(), bar.message()).trim_end());
        }
    }
}

fn style(total: u64, unit: Unit) -> ProgressStyle {
    let template = match (unit, total) {
        (Unit::Bytes, _) => "{prefix:.bold} [{bar:20}] {bytes}/{total_bytes} · {bytes_per_sec} · {eta} left",
        (_, ..=1) => "{prefix:.bold} {spinner} {elapsed}",
        _ => "{prefix:.bold} {human_pos}/{human_len}{pace} {wide_msg}",
    };
    let write_pace = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = out.write_str(&pace(state.pos(), state.len().unwrap_or(0), state.elapsed(), state.per_sec()));
    };
    ProgressStyle::with_template(template)
        .expect("the templates are valid")
        .progress_chars("=> ")
        .with_key("pace", write_pace)
}

/// The rate and the time left, once there is something to tell them from.
fn pace(done: u64, total: u64, elapsed: Duration, recent_rate: f64) -> String {
    if done == 0 {
        return " ·".into();
    }
    // Replies come in bursts, so early on the mean is the steadier figure.
    let rate = if done < 200 || recent_rate <= 0.0 { done as f64 / elapsed.as_secs_f64() } else { recent_rate };
    let left = HumanDuration(Duration::try_from_secs_f64(total.saturating_sub(done) as f64 / rate).unwrap_or_default());
    if rate < 1.0 {
        format!(" · {:.0}/min · {left:#} left ·", rate * 60.0)
    } else {
        format!(" · {rate:.0}/s · {left:#} left ·")
    }
}
