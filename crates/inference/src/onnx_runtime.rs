//! Finds the ONNX Runtime library, and fetches it when the machine has none.
//!
//! It is loaded at run time because linking it would need a download during the build. Microsoft's wheel is
//! fetched through the user's pip, which already knows their index, proxy and certificates.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, OS};
use std::fs::{self, File};
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use folkways_core::Control;
use ort::environment::{Environment, EnvironmentBuilder};
use sha2::{Digest, Sha256};

use super::{ModelError, hub};

const VERSION: &str = "1.32.0";
const PIP_DEADLINE: Duration = Duration::from_secs(15 * 60);
const PIP_COMMANDS: [&[&str]; 5] =
    [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["py", "-m", "pip"], &["pip3"], &["pip"]];

/// The wheel for CPython 3.12 on one platform. The library inside it does not use Python.
struct Wheel<'a> {
    platform: &'a str,
    sha256: &'a str,
    library: &'a str,
    library_sha256: &'a str,
}

fn wheel_for(os: &str, arch: &str) -> Option<Wheel<'static>> {
    let (platform, sha256, library, library_sha256) = match (os, arch) {
        ("linux", "x86_64") => (
            "manylinux_2_28_x86_64",
            "99e1074c4b2197accd5073052a465361be17b89c093b8ffb6e6bd8f986c52df8",
            "libonnxruntime.so.1.32.0",
            "6c1585d1bbf45b0712ea4a21b705c5fcb4ba04ff2e30f1fbf81a49faf658638f",
        ),
        ("linux", "aarch64") => (
            "manylinux_2_28_aarch64",
            "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054",
            "libonnxruntime.so.1.32.0",
            "49852228a93995158b2a813d4df487d47a1b76b0eaa894507ef49e91b6d7954a",
        ),
        ("macos", "aarch64") => (
            "macosx_14_0_arm64",
            "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e",
            "libonnxruntime.1.32.0.dylib",
            "fa585fabbea65b823b9a8f7e27d46aee3989d1be7e36b528203d3a1fd613aae7",
        ),
        ("windows", "x86_64") => (
            "win_amd64",
            "efe7456952c243a05a53d5b8732953625144642c2f3989094277f6217f0c0c40",
            "onnxruntime.dll",
            "443c0065fcdba17618ddef05050308f4b471893c5c7da0337d6957c9073ad8a7",
        ),
        _ => return None,
    };
    Some(Wheel { platform, sha256, library, library_sha256 })
}

/// The process's one ONNX Runtime environment. Call this before anything else in `ort`, which panics without it.
pub fn environment(control: &Control) -> Result<Environment, ModelError> {
    static ENVIRONMENT: Mutex<Option<Environment>> = Mutex::new(None);
    let mut slot = ENVIRONMENT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(environment) = slot.as_ref() {
        return Ok(environment.clone());
    }
    let environment = find(control)?.with_telemetry(false).build().map_err(unavailable)?;
    Ok(slot.insert(environment).clone())
}

fn find(control: &Control) -> Result<EnvironmentBuilder, ModelError> {
    if let Some(path) = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()) {
        return load(Path::new(&path)).map_err(|cause| unavailable(format!("ORT_DYLIB_PATH is set, but {cause}")));
    }
    if let Ok(system) = load(Path::new(&format!("{DLL_PREFIX}onnxruntime{DLL_SUFFIX}"))) {
        return Ok(system);
    }
    let wheel = wheel_for(OS, ARCH).ok_or_else(|| unavailable(format!("Microsoft has no build for {OS} on {ARCH}")))?;
    let folder = hub::cache_dir().join(format!("onnxruntime-{VERSION}-{}", wheel.platform));
    let library = cached_or_fetched(&wheel, &folder, &PIP_COMMANDS, control)?;
    load(&library).map_err(unavailable)
}

fn load(library: &Path) -> Result<EnvironmentBuilder, String> {
    ort::init_from(library).map_err(|error| match &error {
        ort::LoadDynamicError::Dlopen { error, path } => {
            format!("{} does not load: {}", path.display(), crate::net::root_cause(error))
        }
        _ => error.to_string(),
    })
}

fn cached_or_fetched(
    wheel: &Wheel<'_>,
    folder: &Path,
    pips: &[&[&str]],
    control: &Control,
) -> Result<PathBuf, ModelError> {
    let library = folder.join(wheel.library);
    // Loading a damaged library would crash the process.
    let is_intact = || hub::ChecksumCache::in_cache(folder).is_intact(&library, Some(wheel.library_sha256), control);
    if is_intact()? {
        return Ok(library);
    }
    let _lock = hub::lock(&folder.join("lock"), "ONNX Runtime", control)?;
    if !is_intact()? {
        if library.exists() {
            control.notice(format!("{} is damaged; fetching it again", library.display()));
        }
        let staging = tempfile::tempdir_in(folder).map_err(ModelError::io(folder))?;
        let archive = download(wheel, staging.path(), pips, control)?;
        let unpacked = staging.path().join(wheel.library);
        unpack(wheel, &archive, &unpacked)?;
        fs::rename(unpacked, &library).map_err(ModelError::io(&library))?;
    }
    Ok(library)
}

fn download(wheel: &Wheel<'_>, staging: &Path, pips: &[&[&str]], control: &Control) -> Result<PathBuf, ModelError> {
    let log = staging.join("pip.log");
    for pip in pips {
        if !run(pip, &["--version"], &log, control)?.is_some_and(|status| status.success()) {
            continue;
        }
        control.notice(format!("Fetching ONNX Runtime {VERSION} through pip (under 30 MB, once)"));
        let options = format!(
            "download onnxruntime=={VERSION} --no-deps --only-binary=:all: --platform {} --python-version 3.12 \
             --implementation cp --abi cp312 --disable-pip-version-check --quiet --dest .",
            wheel.platform
        );
        run(pip, &options.split(' ').collect::<Vec<_>>(), &log, control)?;
        let archive = staging.join(format!("onnxruntime-{VERSION}-cp312-cp312-{}.whl", wheel.platform));
        if archive.is_file() {
            return Ok(archive);
        }
        let said = fs::read(&log).map_err(ModelError::io(&log))?;
        let said = String::from_utf8_lossy(&said);
        return Err(unavailable(format!(
            "pip could not fetch it ({})",
            said.trim().lines().last().unwrap_or("no reason")
        )));
    }
    Err(unavailable("there is no pip to fetch it with"))
}

/// Runs pip in the folder of `log`, where no stray `pip.py` can be taken for it. `None` means that it did not start.
fn run(pip: &[&str], options: &[&str], log: &Path, control: &Control) -> Result<Option<ExitStatus>, ModelError> {
    let mut command = Command::new(pip[0]);
    command.args(&pip[1..]).args(options).env("PIP_NO_INPUT", "1").current_dir(log.with_file_name(""));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(log).map_err(ModelError::io(log))?);
    let Ok(mut child) = command.spawn() else { return Ok(None) };
    let outcome = wait(&mut child, control);
    if outcome.is_err() {
        // It may have ended by itself meanwhile.
        let _ = child.kill();
        let _ = child.wait();
    }
    outcome.map(Some)
}

fn wait(child: &mut Child, control: &Control) -> Result<ExitStatus, ModelError> {
    let started = Instant::now();
    while started.elapsed() < PIP_DEADLINE {
        std::thread::sleep(Duration::from_millis(20));
        control.check()?;
        if let Some(status) = child.try_wait().map_err(unavailable)? {
            return Ok(status);
        }
    }
    Err(unavailable(format!("pip did not finish in {}", humantime::format_duration(PIP_DEADLINE))))
}

fn unpack(wheel: &Wheel<'_>, archive: &Path, to: &Path) -> Result<(), ModelError> {
    let bytes = fs::read(archive).map_err(ModelError::io(archive))?;
    if hex::encode(Sha256::digest(&bytes)) != wheel.sha256 {
        return Err(unavailable("the wheel that pip fetched does not have the SHA-256 of Microsoft's"));
    }
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unavailable)?;
    let mut library = zip.by_name(&format!("onnxruntime/capi/{}", wheel.library)).map_err(unavailable)?;
    let mut out = File::create(to).map_err(ModelError::io(to))?;
    io::copy(&mut library, &mut out).and_then(|_| out.sync_all()).map_err(ModelError::io(to))
}

fn unavailable(cause: impl ToString) -> ModelError {
    ModelError::NoOnnxRuntime { cause: cause.to_string() }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn without_pip_the_error_names_the_other_ways() {
        let folder = tempfile::tempdir().unwrap();
        let wheel = wheel_for("linux", "x86_64").unwrap();
        let error = cached_or_fetched(&wheel, folder.path(), &[&["no-such-pip"]], &Control::default()).unwrap_err();
        assert!(error.to_string().contains("no pip") && error.to_string().contains("ORT_DYLIB_PATH"), "{error}");
    }

    #[cfg(unix)]
    #[test]
    fn a_failing_pip_is_quoted() {
        let folder = tempfile::tempdir().unwrap();
        let pip = ["sh", "-c", "[ $0 = --version ] || { echo no route >&2; exit 1; }"];
        let wheel = wheel_for("linux", "x86_64").unwrap();
        let error = cached_or_fetched(&wheel, folder.path(), &[&pip], &Control::default()).unwrap_err();
        assert!(error.to_string().contains("(no route)"), "{error}");
    }

    #[cfg(unix)]
    #[test]
    fn only_the_pinned_wheel_is_unpacked_and_only_while_the_library_is_missing_or_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join(format!("onnxruntime-{VERSION}-cp312-cp312-any.whl"));
        let mut zip = zip::ZipWriter::new(File::create(&source).unwrap());
        zip.start_file("onnxruntime/capi/library", zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(b"machine code").unwrap();
        zip.finish().unwrap();
        let pip = ["sh", "-c", "cp \"$0\" .", source.to_str().unwrap()];
        let library_sha256 = &hex::encode(Sha256::digest(b"machine code"));
        let fetch = |sha256, pips| {
            let wheel = Wheel { platform: "any", sha256, library: "library", library_sha256 };
            cached_or_fetched(&wheel, folder.path(), pips, &Control::default())
        };
        let (pips, sha256) = ([pip.as_slice()], hex::encode(Sha256::digest(fs::read(&source).unwrap())));

        assert!(fetch("00", &pips).unwrap_err().to_string().contains("SHA-256"));
        assert!(!folder.path().join("library").exists());
        assert_eq!(fs::read(fetch(&sha256, &pips).unwrap()).unwrap(), b"machine code");
        assert_eq!(fetch(&sha256, &[]).unwrap(), folder.path().join("library"));

        for damaged in ["machine", "machine-code"] {
            let mut library = File::create(folder.path().join("library")).unwrap();
            library.write_all(damaged.as_bytes()).unwrap();
            library.set_modified(std::time::UNIX_EPOCH).unwrap();
            assert!(fetch(&sha256, &[]).unwrap_err().to_string().contains("no pip"));
            assert_eq!(fs::read(fetch(&sha256, &pips).unwrap()).unwrap(), b"machine code");
        }
    }
}
