//! The toolcell Python package.
