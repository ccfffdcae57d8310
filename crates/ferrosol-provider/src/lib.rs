//! The provider interface, with its requests and replies.
