//! Runs the command's jobs on a thread of their own, so that Python stays free to draw progress and to take Ctrl-C.

use std::ffi::OsString;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use folkways::cli::session::{self, Call, OpenSearcher};
use folkways::{Control, Progress, TaskId, Unit};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// As much as a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyclass(frozen, get_all)]
#[derive(Clone)]
struct Task {
    number: u64,
    label: String,
    done: u64,
    total: u64,
    counts_bytes: bool,
    detail: String,
}

/// What is under way, and the notices that have yet to be shown.
#[derive(Default)]
struct Board {
    begun: u64,
    tasks: Vec<(TaskId, Task)>,
    notices: Vec<String>,
}

impl Board {
    fn record(&mut self, event: Progress<'_>) {
        let mut change = |id: TaskId, change: &dyn Fn(&mut Task)| {
            self.tasks.iter_mut().filter(|it| it.0 == id).for_each(|it| change(&mut it.1));
        };
        match event {
            Progress::Advanced { task, by } => change(task, &|task| task.done += by),
            Progress::Detail { task, text } => change(task, &|task| task.detail = text.into()),
            Progress::Began { task, label, total, unit } => {
                self.begun += 1;
                let (number, label, counts_bytes) = (self.begun, label.into(), matches!(unit, Unit::Bytes));
                self.tasks.push((task, Task { number, label, done: 0, total, counts_bytes, detail: String::new() }));
            }
            Progress::Ended { task } => self.tasks.retain(|it| it.0 != task),
            Progress::Notice(text) => self.notices.push(text.into()),
        }
    }
}

/// Keeps a dataset's index open between searches.
#[pyclass(frozen)]
#[derive(Default)]
struct Index(Arc<Mutex<Option<OpenSearcher>>>);

#[pymethods]
impl Index {
    #[new]
    fn new() -> Self {
        Self::default()
    }
}

/// The exit code, standard output, and the lines of standard error.
type Outcome = (u8, Vec<u8>, Vec<String>);

#[pyclass(frozen)]
struct Job {
    control: Control,
    board: Arc<Mutex<Board>>,
    outcome: Mutex<Receiver<Outcome>>,
}

#[pymethods]
impl Job {
    #[new]
    fn new(arguments: Vec<OsString>, texts: Vec<String>, index: &Index) -> PyResult<Self> {
        let (board, index, (send, outcome)) = (Arc::<Mutex<Board>>::default(), index.0.clone(), mpsc::channel());
        let shared = board.clone();
        let control = Control::new(move |event| locked(&shared).record(event));
        let mut call = Call { control: control.clone(), texts, searcher: locked(&index).take(), ..Call::default() };
        thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let exit = call.run(arguments);
            // An index that was opened under a cancelled job would refuse further work.
            *locked(&index) = call.searcher.filter(|_| call.control.check().is_ok());
            send.send((exit, call.output, call.remarks))
        })?;
        Ok(Self { control, board, outcome: Mutex::new(outcome) })
    }

    fn wait(&self, py: Python<'_>, milliseconds: u64) -> PyResult<Option<Outcome>> {
        match py.detach(|| locked(&self.outcome).recv_timeout(Duration::from_millis(milliseconds))) {
            Err(RecvTimeoutError::Disconnected) => Err(PyRuntimeError::new_err("Folkways crashed; its store is safe")),
            outcome => Ok(outcome.ok()),
        }
    }

    fn cancel(&self) {
        self.control.cancel();
    }

    fn progress(&self) -> (Vec<Task>, Vec<String>) {
        let mut board = locked(&self.board);
        (board.tasks.iter().map(|it| it.1.clone()).collect(), std::mem::take(&mut board.notices))
    }
}

/// Each name of a command's flags, and whether it takes a value.
#[pyfunction]
fn flags(words: Vec<String>) -> Vec<(String, bool)> {
    let mut all = Vec::new();
    for flag in session::flags(&words) {
        let names = flag.get_long_and_visible_aliases().unwrap_or_default();
        all.extend(names.into_iter().map(|name| (name.into(), flag.get_action().takes_values())));
    }
    all
}

#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| folkways::cli::main(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Index>()?;
    module.add_class::<Job>()?;
    module.add_class::<Task>()?;
    module.add_function(wrap_pyfunction!(flags, module)?)?;
    module.add_function(wrap_pyfunction!(command, module)?)
}
