//! A real HTTP proxy, tinyproxy, on a loopback address that no receiver has.

use std::net::{SocketAddr, TcpListener};
use std::process::Command;

use tempfile::NamedTempFile;

use super::{Process, eventually};

/// It is killed when dropped.
pub struct Proxy {
    pub process: Process,
    pub address: SocketAddr,
}

impl Proxy {
    /// `settings` are further lines of its configuration.
    pub async fn start(settings: &str) -> Self {
        // It cannot pick a port itself, and another test may take a free one first.
        eventually("the proxy to listen", async || Self::try_start(settings).await).await
    }

    async fn try_start(settings: &str) -> Option<Self> {
        let address = TcpListener::bind("127.0.0.2:0").unwrap().local_addr().unwrap();
        let (file, ip, port) = (NamedTempFile::new().unwrap(), address.ip(), address.port());
        std::fs::write(&file, format!("Listen {ip}\nBind {ip}\nPort {port}\nLogLevel Info\n{settings}\n")).unwrap();
        let process = Process::spawn(Command::new("tinyproxy").args(["-d", "-c"]).arg(file.path()));
        let listens = eventually("the proxy to start", async || {
            let listens = process.stdout().contains("Accepting connections");
            (listens || process.stderr().contains("Could not create listening sockets")).then_some(listens)
        });
        listens.await.then_some(Self { process, address })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The host and port of each tunnel that was asked for so far.
    pub fn tunnels(&self) -> Vec<String> {
        let log = self.process.stdout();
        log.lines().filter_map(|line| Some(line.split_once("): CONNECT ")?.1.split_once(' ')?.0.to_owned())).collect()
    }
}
