//! The bounds of a run or a search.

use std::time::{Duration, Instant};

use clap::Args;
use pipeline_search::Bounds;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

#[derive(Args, Clone, Default)]
pub(crate) struct Limits {
    /// Stop each search after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
    /// Stop each search at this many states
    #[arg(long, value_name = "N")]
    pub(crate) max_states: Option<usize>,
    /// Stop each search when it holds this much, such as 512M or 4G [default: half of the free memory]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub(crate) max_memory: Option<usize>,
}

impl Limits {
    /// For a search that starts now.
    pub(crate) fn bounds(&self) -> Bounds {
        Bounds {
            max_states: self.max_states,
            max_memory: Some(self.max_memory.unwrap_or_else(default_memory)),
            deadline: self.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            interrupt: Some(crate::signals::interrupt()),
        }
    }
}

/// Half, since a table that grows needs room for its old and its new self.
fn default_memory() -> usize {
    static HALF: std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
        let free = |system: System| {
            system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory).min(system.available_memory())
        };
        system.map_or(2 << 30, free) / 2
    });
    usize::try_from(*HALF).unwrap_or(usize::MAX).max(256 << 20)
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "expected a number of seconds, such as 30 or 0.5".into())
}

fn size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text).ok().and_then(|bytes| bytes.try_into().ok());
    bytes.ok_or_else(|| "expected a size, such as 512M or 4G".into())
}
