//! The limits that the kernel holds the process to, whatever runs in it.

use crate::MAX_MEMORY_BYTES;
use nix::libc;
use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};
use nix::sys::signal::{SigEvent, SigevNotify, Signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use std::{env::consts::ARCH, error::Error, io, time::Duration};

/// So that a script which loops yields the processor to the server.
const NICENESS: i32 = 10;
const PAGE_BYTES: usize = 4096;

/// Its pipes, memory, clocks and its own end. None opens, starts, connects or signals anything.
const ALLOWED: [i64; 16] = [
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_close,
    libc::SYS_brk,
    libc::SYS_mmap,
    libc::SYS_mremap,
    libc::SYS_mprotect,
    libc::SYS_madvise,
    libc::SYS_munmap,
    libc::SYS_futex,
    libc::SYS_getrandom,
    libc::SYS_getrusage,
    libc::SYS_clock_gettime,
    libc::SYS_gettimeofday,
    libc::SYS_timer_settime,
    libc::SYS_exit_group,
];

pub(crate) struct Confinement {
    cpu: Timer,
}

impl Confinement {
    /// There is no way back. The process must have only one thread.
    pub(crate) fn enter() -> Result<Self, Box<dyn Error>> {
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        rustix::process::nice(NICENESS)?;
        let fatal = SigEvent::new(SigevNotify::SigevSignal { signal: Signal::SIGPROF, si_value: 0 });
        let cpu = Timer::new(ClockId::CLOCK_THREAD_CPUTIME_ID, fatal)?;
        let (rules, refusal) =
            (ALLOWED.map(|call| (call, Vec::new())).into(), SeccompAction::Errno(libc::EPERM.unsigned_abs()));
        let filter: BpfProgram =
            SeccompFilter::new(rules, refusal, SeccompAction::Allow, ARCH.try_into()?)?.try_into()?;
        seccompiler::apply_filter(&filter)?;
        Ok(Self { cpu })
    }

    /// The CPU time from now on, or with zero no limit. The engine has loops that it cannot interrupt, so the kernel keeps it.
    pub(crate) fn allow(&mut self, time: Duration) -> io::Result<()> {
        Ok(self.cpu.set(Expiration::OneShot(time.into()), TimerSetTimeFlags::empty())?)
    }

    /// Whether it has touched so much memory that it should not wait around with it.
    pub(crate) fn is_bloated(&self) -> bool {
        let pages = getrusage(UsageWho::RUSAGE_SELF).map_or(0, |usage| usage.minor_page_faults());
        usize::try_from(pages).is_ok_and(|pages| pages > MAX_MEMORY_BYTES / 2 / PAGE_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{fs::File, net::TcpListener, process::Command};

    const IS_CHILD: &str = "IS_THE_CONFINED_CHILD";

    #[test]
    fn a_confined_thread_opens_no_file_or_socket_and_starts_no_process() {
        let this = std::env::current_exe().unwrap();
        let attempts = || {
            [File::open(&this).is_ok(), TcpListener::bind("127.0.0.1:0").is_ok(), Command::new("true").status().is_ok()]
        };
        if std::env::var_os(IS_CHILD).is_some() {
            let _confinement = Confinement::enter().unwrap();
            std::process::exit(if attempts() == [false; 3] { 7 } else { 1 });
        }

        assert_eq!(attempts(), [true; 3]);
        assert_eq!(
            Command::new(&this).arg("a_confined_thread").env(IS_CHILD, "1").output().unwrap().status.code(),
            Some(7)
        );
    }
}
