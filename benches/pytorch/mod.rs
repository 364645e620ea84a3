//! Runs a benchmark's PyTorch side.

use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::de::DeserializeOwned;

/// `script` is in `benches`. It reads `input`, and prints JSON.
pub fn run<T: DeserializeOwned>(python: &str, script: &str, model: &str, input: &[u8]) -> Result<T, Box<dyn Error>> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches").join(script);
    let mut child = Command::new(python).arg(script).arg(model).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().ok_or("Python has no input")?.write_all(input)?;
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(format!("{python} failed. It needs torch and transformers").into());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}
