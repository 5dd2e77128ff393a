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

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::ORIGIN;
use axum::serve::ListenerExt;
use axum::{Router, middleware};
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

/// Serves an emulator to the programs on this machine, and not to the pages in its browser.
async fn serve_to_programs(listener: TcpListener, routes: Router) -> io::Result<()> {
    let guard = middleware::map_request(refuse_web_pages);
    serve(listener, routes.layer(guard)).await
}

/// Every call to an emulator is a POST. A browser always adds `Origin` to one, and no SDK does.
async fn refuse_web_pages(request: Request) -> Result<Request, StatusCode> {
    if request.headers().contains_key(ORIGIN) {
        return Err(StatusCode::FORBIDDEN);
    }
    Ok(request)
}

/// Turns off Nagle's algorithm, which would hold back small replies.
fn send_without_delay(stream: &mut TcpStream) {
    // If this fails, the connection is only slower.
    let _ = stream.set_nodelay(true);
}
