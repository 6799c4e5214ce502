//! All tests that need the whole compiler. They share one binary, because linking MLIR is slow.

mod builtins;
mod cli;
mod frontends;
mod importers;
mod integers;
mod interface;
mod interpreter;
mod layers;
mod lowering;
mod odd;
mod pages;
mod reader;
mod released;
mod report;
mod robustness;
mod rules;
mod run;
mod support;
mod validation;
mod vulkan;
