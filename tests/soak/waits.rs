//! The soak's registered waits. Each callback holds a token, which must be spent or dropped.

use crate::calls::Run;
use fastrand::Rng;
use numa_pool::Event;
use std::ops::ControlFlow;
use std::time::Duration;

impl Run {
    pub fn register_wait(&self, rng: &mut Rng) {
        let (event, delay) = (Event::new(), Duration::from_micros(rng.u64(..300)));
        let wait = match rng.u8(..4) {
            0 => self.pool.when_set(&event),
            1 => self.pool.when_set(&event).timeout(delay).urgent(),
            #[cfg(unix)]
            2 => {
                // With its peer gone, a socket is ready for both.
                let (socket, _peer) = std::os::unix::net::UnixStream::pair().unwrap();
                match rng.bool() {
                    true => self.pool.when_readable(socket),
                    false => self.pool.when_writable(socket).strict(),
                }
            }
            _ => self.pool.after(delay),
        };
        let (wait, token) = (wait.on(self.node(rng)), self.callbacks.token());
        let registered = if rng.bool() {
            wait.once(|_| token.spend())
        } else {
            let (mut token, mut turns, event) = (Some(token), 0..rng.u8(..4), event.clone());
            wait.repeat(move |_| {
                event.set();
                if turns.next().is_some() {
                    return ControlFlow::Continue(());
                }
                token.take().expect("a run after the last").spend();
                ControlFlow::Break(())
            })
        };
        event.set();
        match registered {
            Ok(wait) if rng.bool() => _ = wait.cancel(),
            Ok(_) => {}
            Err(error) => assert!(self.may_shut_down, "{error}"),
        }
    }
}
