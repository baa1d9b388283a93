//! What the faces can do with a project's tools, apart from making one. Each is a function with a typed result.

pub mod approve;
pub mod built_in;
pub mod callers;
pub mod cleanup;
pub mod keep;
pub mod lean;
pub mod list;
pub mod login;
pub mod ready;
pub mod record;
pub mod rename;
mod replay;
pub mod restrict;
pub mod review;
pub mod revoke;
pub mod rollback;
pub mod service;
pub mod sharing;
pub mod show;
pub mod sync;
pub mod update;
pub mod upgrade;
