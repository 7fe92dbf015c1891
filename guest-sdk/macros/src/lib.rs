//! Internal to toolcell-sdk: its macros.
