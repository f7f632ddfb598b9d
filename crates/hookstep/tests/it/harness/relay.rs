//! A fixed address in front of a process that comes and goes, or that a test cuts off.

use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

pub struct Relay {
    pub address: SocketAddr,
    target: watch::Sender<Option<SocketAddr>>,
    /// What befalls the connections that are open when it is sent.
    cut: watch::Sender<Cut>,
    task: AbortHandle,
}

#[derive(Clone, Copy, PartialEq)]
enum Cut {
    Close,
    Silence,
}

impl Relay {
    pub async fn to(target: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let ((target, targets), (cut, cuts)) = (watch::channel(Some(target)), watch::channel(Cut::Close));
        let address = listener.local_addr().unwrap();
        Self { address, target, cut, task: tokio::spawn(pass_on(listener, targets, cuts)).abort_handle() }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Closes every connection. With `None`, new ones are closed too.
    pub fn switch(&self, target: impl Into<Option<SocketAddr>>) {
        self.target.send_replace(target.into());
        self.cut.send_replace(Cut::Close);
    }

    /// Like a name that moves: open connections go on as they are.
    pub fn redirect(&self, target: SocketAddr) {
        self.target.send_replace(Some(target));
    }

    /// Like a machine that loses power: open connections stay open, and carry nothing more.
    pub fn silence(&self) {
        self.cut.send_replace(Cut::Silence);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn pass_on(listener: TcpListener, targets: watch::Receiver<Option<SocketAddr>>, cuts: watch::Receiver<Cut>) {
    let mut connections = JoinSet::new();
    while let Ok((mut near, _)) = listener.accept().await {
        let mut cuts = cuts.clone();
        cuts.mark_unchanged();
        let Some(target) = *targets.borrow() else { continue };
        connections.spawn(async move {
            let mut far = TcpStream::connect(target).await?;
            near.set_nodelay(true).and(far.set_nodelay(true))?;
            tokio::select! {
                copied = tokio::io::copy_bidirectional(&mut near, &mut far) => return copied.map(drop),
                _ = cuts.changed() => {}
            }
            let _ = cuts.wait_for(|cut| *cut == Cut::Close).await;
            Ok(())
        });
    }
}
