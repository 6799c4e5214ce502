//! Works out the capabilities, extensions and version that a module needs.
