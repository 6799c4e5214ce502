//! Tests: vulkan.
