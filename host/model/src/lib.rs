//! Internal to toolcell: provider formats, model clients and the tool loop.
