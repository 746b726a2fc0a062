//! Cooperative matrices.
//!
//! A matrix is dealt out to the invocations of its scope, which is a subgroup or the workgroup. The
//! components of one invocation are its *share*. They are kept in one of two ways:
//!
//! - A *tile* has the size that a GPU's matrix unit takes. Its share is a short vector of values.
//! - Any other matrix is *held* in private memory, and its instructions are loops. So their code
//!   does not grow with the matrix.
//!
//! | File | Job |
//! |---|---|
//! | `form` | The types, and which invocation has which element. |
//! | `shares` | Shares in private memory, and the loops over them. |
//! | `held` | What ordinary instructions do with a held matrix. |
//! | `staging` | The shared memory through which invocations exchange components. |
//! | `transfer` | Loads and stores. |
//! | `tensor`, `addressing` | Tensor layouts and views, and where they put an element. |
//! | `decode` | Loads that call a function for each element. |
//! | `product` | Products. |
//! | `rearrange` | Reductions, changes of use, and functions of each element. |

mod addressing;
mod decode;
mod form;
mod held;
mod product;
mod rearrange;
mod shares;
mod staging;
mod tensor;
mod transfer;

use hornito_spirv::Op;

pub use self::form::Form;
use super::Handler;

/// What lowering keeps about cooperative matrices.
#[derive(Default)]
pub(super) struct Matrices {
    /// The module declares a type of them.
    are_declared: bool,
    /// The invocations of a workgroup. It is known early only if a matrix may have that scope.
    invocations: Option<u32>,
    /// The share of each held matrix. The matrix's one scalar is a constant: its place here, plus 1.
    shares: Vec<shares::Share>,
    stages: Vec<staging::Stage>,
    /// Present while a function decodes the blocks of a buffer that a descriptor names.
    decoded: Option<decode::DecodedBuffer>,
    /// A function is being inlined for the elements of a matrix.
    is_in_callback: bool,
}

pub(super) fn handler(op: Op) -> Option<Handler> {
    Some(match op {
        Op::CooperativeMatrixLengthKHR => |l, i| l.matrix_length(i),
        Op::CooperativeMatrixLoadKHR => |l, i| l.load_matrix(i),
        Op::CooperativeMatrixStoreKHR => |l, i| l.store_matrix(i),
        Op::CooperativeMatrixLoadTensorNV => |l, i| l.load_tensor(i),
        Op::CooperativeMatrixStoreTensorNV => |l, i| l.store_tensor(i),
        Op::CooperativeMatrixMulAddKHR => |l, i| l.multiply_add(i),
        Op::CooperativeMatrixReduceNV => |l, i| l.reduce_matrix(i),
        Op::CooperativeMatrixConvertNV | Op::CooperativeMatrixTransposeNV => |l, i| l.change_use(i),
        Op::CooperativeMatrixPerElementOpNV => |l, i| l.map_elements(i),
        _ => return tensor::handler(op),
    })
}
