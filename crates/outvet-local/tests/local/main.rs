//! Tests of the embedded model.

mod real_models;
