//! Turning the signals that ask a process to end into one token.

use std::io;

use tokio_util::sync::CancellationToken;

/// From this call on, those signals cancel the token and no longer end the process.
pub(super) fn listen() -> io::Result<CancellationToken> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
            signal(SignalKind::quit())?,
        ]
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()?];

    let interrupt = CancellationToken::new();
    for mut signal in signals {
        let interrupt = interrupt.clone();
        tokio::spawn(async move {
            signal.recv().await;
            interrupt.cancel();
        });
    }
    Ok(interrupt)
}
