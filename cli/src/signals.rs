//! Ctrl-C, which asks a search to stop and report, and the limit on the size of files.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

static INTERRUPT: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on, the first Ctrl-C sets the flag and the second ends the process.
pub(crate) fn catch_interrupt() -> Result<()> {
    static IS_CAUGHT: AtomicBool = AtomicBool::new(false);
    if IS_CAUGHT.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    // The order matters: the first action must see the flag as it was.
    flag::register_conditional_default(SIGINT, Arc::clone(&INTERRUPT))
        .and_then(|_| flag::register(SIGINT, Arc::clone(&INTERRUPT)))
        .map(drop)
        .context("cannot listen for Ctrl-C")
}

pub(crate) fn interrupt() -> &'static AtomicBool {
    &INTERRUPT
}

pub(crate) fn is_interrupted() -> bool {
    INTERRUPT.load(Ordering::Relaxed)
}

/// Makes a write past `ulimit -f` an error, as a full disk is. It would otherwise kill the process.
pub(crate) fn survive_size_limit() {
    #[cfg(unix)]
    drop(flag::register(signal_hook::consts::SIGXFSZ, Arc::default()));
}
