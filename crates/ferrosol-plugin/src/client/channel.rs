//! gRPC calls over one HTTP/2 connection.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use h2::RecvStream;
use h2::client::SendRequest;
use http::uri::PathAndQuery;
use http::{Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::body::Frame;
use prost::bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tonic::body::Body;
use tonic::client::{Grpc, GrpcService};
use tonic::{Status, Streaming};

use super::address::{Address, Socket};
use crate::tls::{self, OwnCertificate};
use crate::wire::{MAX_MESSAGE_BYTES, RawCodec};

/// How much a provider may send before it has to wait for us, on one call and on all.
const CALL_WINDOW: u32 = 2 << 20;
const CONNECTION_WINDOW: u32 = 5 << 20;

/// How many calls may be under way before the provider has told its own limit: the least that HTTP/2 recommends.
const FIRST_CALLS: usize = 100;

/// It uses `h2` itself, since `hyper`'s client starts two tasks for each call.
#[derive(Clone)]
pub struct Channel(SendRequest<Bytes>);

impl Channel {
    /// With an identity, both sides must prove who they are.
    pub async fn connect(address: &Address, identity: Option<&OwnCertificate>) -> io::Result<Self> {
        let certificate = address.certificate.as_deref();
        match &address.socket {
            Socket::Unix(path) => {
                Self::secured(ferrosol_os::connect_to_socket(path).await?, certificate, identity).await
            }
            Socket::Tcp(address) => {
                let stream = TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                Self::secured(stream, certificate, identity).await
            }
        }
    }

    async fn secured(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        certificate: Option<&[u8]>,
        identity: Option<&OwnCertificate>,
    ) -> io::Result<Self> {
        match certificate {
            Some(certificate) => Self::over(Box::pin(tls::connect(stream, certificate, identity)).await?).await,
            None if identity.is_some() => Err(io::Error::other("it was asked for TLS, and does not offer it")),
            None => Self::over(stream).await,
        }
    }

    async fn over(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> io::Result<Self> {
        let mut client = h2::client::Builder::new();
        client.initial_window_size(CALL_WINDOW).initial_connection_window_size(CONNECTION_WINDOW).enable_push(false);
        client.initial_max_send_streams(FIRST_CALLS);
        let (sender, connection) = client.handshake(stream).await.map_err(io::Error::other)?;
        tokio::spawn(after_other_tasks(connection));
        Ok(Self(sender))
    }

    pub async fn call(&self, path: &'static str, message: Bytes) -> Result<Bytes, Status> {
        let (request, path) = (tonic::Request::new(message), PathAndQuery::from_static(path));
        Ok(self.grpc().unary(request, path, RawCodec).await?.into_inner())
    }

    pub async fn stream(&self, path: &'static str, message: Bytes) -> Result<Streaming<Bytes>, Status> {
        let (request, path) = (tonic::Request::new(message), PathAndQuery::from_static(path));
        Ok(self.grpc().server_streaming(request, path, RawCodec).await?.into_inner())
    }

    fn grpc(&self) -> Grpc<Self> {
        Grpc::with_origin(self.clone(), Uri::from_static("http://localhost"))
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}

/// Each time that the connection is woken, the tasks that are ready go first. Their requests then leave in one write,
/// and wake the provider once.
async fn after_other_tasks<F: Future>(connection: F) -> F::Output {
    let (mut connection, mut has_waited) = (pin!(connection), false);
    let poll = |context: &mut Context<'_>| {
        if std::mem::take(&mut has_waited) {
            return connection.as_mut().poll(context);
        }
        has_waited = true;
        context.waker().wake_by_ref();
        Poll::Pending
    };
    poll_fn(poll).await
}

impl GrpcService<Body> for Channel {
    type ResponseBody = Reply;
    type Error = Box<dyn std::error::Error + Send + Sync>;
    type Future = Pin<Box<dyn Future<Output = Result<Response<Reply>, Self::Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let sender = self.0.clone();
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let message = body.collect().await?.to_bytes();
            let (response, mut body) = sender.ready().await?.send_request(Request::from_parts(head, ()), false)?;
            // A provider may answer the headers alone, and close the stream. The response tells of any real failure.
            let _ = body.send_data(message, true);
            Ok(response.await?.map(Reply))
        })
    }
}

/// The body of a response, with the trailers that hold its status.
pub struct Reply(RecvStream);

impl hyper::body::Body for Reply {
    type Data = Bytes;
    type Error = h2::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, h2::Error>>> {
        let Some(data) = ready!(self.0.poll_data(context)?) else {
            return self
                .0
                .poll_trailers(context)
                .map_ok(|trailers| trailers.map(Frame::trailers))
                .map(Result::transpose);
        };
        self.0.flow_control().release_capacity(data.len())?;
        Poll::Ready(Some(Ok(Frame::data(data))))
    }
}
