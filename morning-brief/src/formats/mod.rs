//! The forms in which a brief is written.

pub mod html;
pub mod json;
pub mod markdown;
pub mod pull_request;
pub mod summary;
