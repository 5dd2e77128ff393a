//! Stand-ins for AWS, so that `hookbook dev`, the tests and the benchmarks need no account.
//!
//! [`Dynamo`] and [`Sqs`] are emulators in this process, which the real SDK reaches over HTTP.
//! [`serve_gateway`] plays API Gateway, and [`Function`] hosts a function's binary as Lambda does.
//!
//! This crate never calls AWS, never opens a port beyond loopback, and never knows what Hookbook's
//! functions do. No deployed function links it.

mod dynamodb;
mod gateway;
mod gateway_event;
mod runtime_api;
mod sqs;

use std::io;
use std::net::Ipv4Addr;

use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

pub use dynamodb::Dynamo;
pub use gateway::serve_gateway;
pub use gateway_event::gateway_event;
pub use runtime_api::Function;
pub use sqs::Sqs;

/// A background task that ends when this is dropped.
pub struct Task(JoinHandle<()>);

impl Task {
    /// Runs `work` in the background, and discards its result.
    pub fn spawn<T>(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self(tokio::spawn(async {
            work.await;
        }))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Listens on a free loopback port, and returns the listener with that port.
///
/// The emulators check no credentials, so they listen nowhere else.
pub async fn loopback() -> io::Result<(TcpListener, u16)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}

async fn serve(listener: TcpListener, routes: Router) -> io::Result<()> {
    axum::serve(listener.tap_io(send_without_delay), routes).await
}

/// Turns off Nagle's algorithm, which would hold back small replies.
fn send_without_delay(stream: &mut TcpStream) {
    // If this fails, the connection is only slower.
    let _ = stream.set_nodelay(true);
}
