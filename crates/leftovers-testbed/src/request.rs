//! A request, as the proxy shows it to a test.

/// A request on its way to the real API server.
#[derive(Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// The request line and headers.
    pub head: String,
    pub body: Vec<u8>,
}
