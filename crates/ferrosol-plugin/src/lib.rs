//! The gRPC plugin protocol, versions 5 and 6.
