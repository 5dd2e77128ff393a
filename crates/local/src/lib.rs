//! Stand-ins for AWS, all on loopback and in this process. They know nothing of what Hookbook's functions do.

mod dynamodb;
mod gateway;
mod runtime_api;
mod sqs;

use std::net::Ipv4Addr;

pub use dynamodb::Dynamo;
pub use gateway::serve_gateway;
pub use runtime_api::{Function, gateway_event};
pub use sqs::Sqs;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// A background task that ends when this is dropped.
pub struct Task(JoinHandle<()>);

impl Task {
    pub fn spawn<T>(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self(tokio::spawn(async { drop(work.await) }))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// A listener on a free port, and that port. The emulators check no credentials, so they listen nowhere else.
pub async fn loopback() -> std::io::Result<(TcpListener, u16)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}
