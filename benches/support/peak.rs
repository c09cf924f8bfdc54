//! A child process's peak memory.

use std::process::Child;

/// Waits for a child to succeed, and gives its peak resident memory in bytes.
#[cfg(unix)]
pub fn wait_for_peak(child: Child) -> Option<u64> {
    let (pid, mut status) = (child.id() as libc::pid_t, 0);
    // SAFETY: `rusage` is plain numbers, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::wait4(pid, &mut status, 0, &mut usage), pid);
        usage
    };
    assert_eq!(status, 0, "sinew failed");
    Some(usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 })
}

#[cfg(not(unix))]
pub fn wait_for_peak(mut child: Child) -> Option<u64> {
    assert!(child.wait().unwrap().success(), "sinew failed");
    None
}
