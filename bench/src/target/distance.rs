//! A relay on loopback that puts whatever is behind it at a distance. What is sent together still travels together.

use anyhow::Result;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Returns the address that leads there, for as long as the process lives.
pub(crate) fn put_away(target: SocketAddr, round_trip: Duration) -> Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    thread::spawn(move || relay(listener, target, round_trip));
    Ok(address)
}

/// On threads, since the runtime's timers know nothing finer than a millisecond.
pub(crate) fn relay(listener: TcpListener, target: SocketAddr, round_trip: Duration) -> Result<()> {
    for near in listener.incoming() {
        let (near, far) = (near?, TcpStream::connect(target)?);
        carry(near.try_clone()?, far.try_clone()?, round_trip / 2)?;
        carry(far, near, round_trip / 2)?;
    }
    Ok(())
}

fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) -> Result<()> {
    to.set_nodelay(true)?;
    let (send, on_the_way) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 256 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && send.send((Instant::now() + delay, buffer[..length].to_vec())).is_ok()
        {}
    });
    thread::spawn(move || {
        let _ = on_the_way.iter().try_for_each(|(due, bytes)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        });
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
