//! The objects of device-generated commands.
//!
//! The device leaves a *stream* of *sequences* in memory. Each sequence is one dispatch, with the
//! state that comes before it. A [`CommandsLayout`] says how to read a sequence, and an
//! [`ExecutionSet`] has the pipelines that a sequence may choose from.

pub(crate) mod execution_set;
pub(crate) mod layout;

pub(crate) use self::execution_set::ExecutionSet;
pub(crate) use self::layout::CommandsLayout;
