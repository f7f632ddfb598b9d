//! A fixed address in front of a process that comes and goes, or that a test cuts off.

use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

pub struct Relay {
    pub address: SocketAddr,
    target: watch::Sender<Option<SocketAddr>>,
    task: AbortHandle,
}

impl Relay {
    pub async fn to(target: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (target, watched) = watch::channel(Some(target));
        Self {
            address: listener.local_addr().unwrap(),
            target,
            task: tokio::spawn(pass_on(listener, watched)).abort_handle(),
        }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Closes every connection. With `None`, new ones are closed too.
    pub fn switch(&self, target: impl Into<Option<SocketAddr>>) {
        self.target.send_replace(target.into());
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn pass_on(listener: TcpListener, watched: watch::Receiver<Option<SocketAddr>>) {
    let mut connections = JoinSet::new();
    while let Ok((mut near, _)) = listener.accept().await {
        let mut watched = watched.clone();
        let Some(target) = *watched.borrow_and_update() else { continue };
        connections.spawn(async move {
            let mut far = TcpStream::connect(target).await?;
            near.set_nodelay(true).and(far.set_nodelay(true))?;
            tokio::select! {
                copied = tokio::io::copy_bidirectional(&mut near, &mut far) => copied.map(drop),
                _ = watched.changed() => Ok(()),
            }
        });
    }
}
