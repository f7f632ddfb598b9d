//! TLS to the database, which takes what psql takes and refuses what it refuses.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::scene::through;
use crate::harness::{Postgres, Process, Setup};

struct Scene {
    setup: Setup,
    postgres: Postgres,
    /// Holds `root.crt` and `stranger.crt`, two authorities.
    folder: TempDir,
}

impl Scene {
    async fn new() -> Self {
        let postgres = Postgres::start();
        let scene = Self { setup: Setup::on_postgres(postgres.database()), postgres, folder: TempDir::new().unwrap() };
        let authority =
            |name| format!("openssl req -x509 {} -subj /CN=root -keyout {name}.key -out {name}.crt", key("P-256"));
        scene.run(&format!("{} && {}", authority("root"), authority("stranger"))).await;
        scene
    }

    async fn run(&self, script: &str) -> String {
        Process::run(Command::new("sh").args(["-ec", script]).current_dir(&self.folder)).await.ok().to_owned()
    }

    /// `script` makes `server.key` and `server.crt`.
    async fn present(&self, name: &str, script: &str) {
        self.run(script).await;
        self.postgres.present(name, &self.run("cat server.crt server.key").await).await;
    }

    /// In `query`, `@` stands for the folder.
    fn url(&self, host: &str, query: &str) -> String {
        let query = query.replace('@', &format!("{}/", self.folder.path().display()));
        format!("{}?{query}", self.setup.database().unwrap().url().replace("127.0.0.1", host))
    }

    fn at(&self, host: &str, query: &str) -> Setup {
        self.setup.clone().flag("--database-url", self.url(host, query))
    }

    async fn is_encrypted(&self, setup: Setup) -> bool {
        let mut server = setup.start().await;
        let select = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
            JOIN servers ON application_name = 'hookstep ' || id";
        let is_encrypted = self.setup.database().unwrap().query(select);
        server.terminate().await;
        is_encrypted == "t"
    }

    async fn assert_connects(&self, host: &str, query: &str) {
        assert!(self.is_encrypted(self.at(host, query)).await, "{host} {query}");
    }

    async fn assert_refuses(&self, host: &str, query: &str, words: &str) {
        let (_, stderr) = self.at(host, query).fail_to_start().await;
        assert!(stderr.contains(words), "{host} {query}: {stderr}");
    }
}

fn key(curve: &str) -> String {
    format!("-nodes -newkey ec -pkeyopt ec_paramgen_curve:{curve}")
}

/// A request for `localhost`, to which the caller adds how it is signed.
fn request(curve: &str) -> String {
    format!("openssl req {} -subj /CN=localhost -keyout server.key", key(curve))
}

fn issued_by_root() -> String {
    let extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:false";
    format!("{} -x509 -CA root.crt -CAkey root.key {extensions} -out server.crt", request("P-256"))
}

#[tokio::test(flavor = "multi_thread")]
async fn tls_follows_sslmode() {
    let scene = Scene::new().await;
    scene.assert_refuses("localhost", "sslmode=require", "does not support TLS").await;
    scene.present("issued", &issued_by_root()).await;

    scene.assert_refuses("localhost", "sslmode=verify-full", "trusted authority").await;
    scene.assert_refuses("127.0.0.1", "sslmode=verify-full&sslrootcert=@root.crt", "certificate").await;
    scene.assert_connects("localhost", "sslmode=verify-full&sslrootcert=@root.crt").await;
    scene.assert_connects("127.0.0.1", "sslmode=verify-ca&sslrootcert=@root.crt").await;
    scene.assert_connects("127.0.0.1", "sslmode=require").await;
    scene.assert_connects("", "hostaddr=127.0.0.1&sslmode=require").await;
    assert!(!scene.is_encrypted(scene.at("127.0.0.1", "sslmode=disable")).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn roots_without_a_mode_are_never_ignored() {
    let scene = Scene::new().await;
    scene.assert_refuses("localhost", "sslrootcert=system", "does not support TLS").await;
    scene.assert_refuses("localhost", "sslrootcert=@root.crt", "sslmode=disable").await;
    scene.present("issued", &issued_by_root()).await;

    for query in ["sslrootcert=system", "sslrootcert=@stranger.crt", "sslmode=prefer&sslrootcert=@stranger.crt"] {
        scene.assert_refuses("localhost", query, "trusted authority").await;
    }
    let system = scene.at("localhost", "sslrootcert=system");
    assert!(scene.is_encrypted(system.variable("SSL_CERT_FILE", scene.folder.path().join("root.crt").display())).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_version_1_certificate_with_only_a_common_name_is_taken() {
    let (scene, request) = (Scene::new().await, request("P-256"));
    // From OpenSSL 3.2 on, version 1 must be asked for.
    let sign = "-CA root.crt -CAkey root.key -out server.crt";
    let script = format!("{request} -x509v1 {sign} || {request} -new | openssl x509 -req {sign}");
    scene.present("version-1", &script).await;
    assert!(scene.run("openssl x509 -text -in server.crt").await.contains("Version: 1"));

    for version in ["TLSv1.3", "TLSv1.2"] {
        scene.postgres.set("ssl_max_protocol_version", version).await;
        scene.assert_connects("localhost", "").await;
    }
    scene.assert_connects("localhost", "sslmode=verify-full&sslrootcert=@root.crt").await;
    scene.assert_refuses("127.0.0.1", "sslmode=verify-full&sslrootcert=@root.crt", "another name").await;
    scene.assert_refuses("localhost", "sslmode=verify-ca&sslrootcert=@stranger.crt", "trusted authority").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_self_signed_certificate_is_its_own_root_also_on_p521() {
    let scene = Scene::new().await;
    for curve in ["P-256", "P-521"] {
        scene.present(curve, &format!("{} -x509 -out server.crt", request(curve))).await;

        scene.assert_connects("localhost", "sslmode=require").await;
        scene.assert_connects("localhost", "sslmode=verify-full&sslrootcert=@server.crt").await;
        scene.assert_refuses("127.0.0.1", "sslmode=verify-full&sslrootcert=@server.crt", "another name").await;
        scene.assert_refuses("localhost", "sslmode=verify-ca&sslrootcert=@root.crt", "trusted authority").await;
    }

    scene.run("mv server.crt root.crt && mv server.key root.key").await;
    scene.present("under-p521", &issued_by_root()).await;
    scene.assert_connects("localhost", "sslmode=verify-full&sslrootcert=@root.crt").await;
}

/// PostgreSQL takes that from version 17 on. Here a listener with the same rule stands before an older one.
#[tokio::test(flavor = "multi_thread")]
#[expect(deprecated, reason = "a listener in a test needs no post-quantum key exchange")]
async fn tls_can_be_negotiated_directly() {
    let (postgres, listener) = (Postgres::start(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let issued = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let mut config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![issued.cert.der().clone()],
            PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into()),
        )
        .unwrap();
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    let (acceptor, front, back) =
        (TlsAcceptor::from(Arc::new(config)), listener.local_addr().unwrap(), postgres.address);
    tokio::spawn(async move {
        while let Ok((near, _)) = listener.accept().await {
            let mut near = acceptor.accept(near).await.unwrap();
            if near.get_ref().1.alpn_protocol().is_some() {
                let mut far = TcpStream::connect(back).await.unwrap();
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
            }
        }
    });
    let setup = through(front, &postgres);
    let url = setup.database().unwrap().url().replace(&back.to_string(), &front.to_string());

    let server = setup.flag("--database-url", url + "?sslmode=require&sslnegotiation=direct").start().await;

    server.api().publish("direct").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_manuals_dump_works_with_the_manuals_url() {
    const SYSTEM_ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";
    let page = |name| fs::read_to_string(format!("{}/../../docs/{name}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let (cluster, operations) = (page("cluster"), page("operations"));
    let url = cluster.lines().find_map(|line| line.strip_prefix("export HOOKSTEP_DATABASE_URL=")).unwrap();
    let mut blocks = operations.split("```sh\n").skip(1).filter_map(|block| block.split("```").next());
    let dump = blocks.find(|block| block.contains("pg_dump")).unwrap();
    let scene = Scene::new().await;
    scene.present("issued", &issued_by_root()).await;
    scene.setup.clone().start().await.terminate().await;

    // The test's authority stands in for the system's.
    let url = scene.url("localhost", url.trim_matches('\'').split_once('?').unwrap().1);
    scene.run(&format!("HOOKSTEP_DATABASE_URL='{url}'\n{}", dump.replace(SYSTEM_ROOTS, "root.crt"))).await;

    assert!(scene.run("pg_restore --list hookstep.dump").await.contains("TABLE DATA hookstep events"));
}
