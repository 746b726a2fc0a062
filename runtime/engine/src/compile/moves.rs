//! Emits the copies that give a block's parameters their values.

use hornito_ir::{BlockId, Op, Ty};
use rustc_hash::FxHashMap;

use super::allocate::is_masked;
use super::emit::Emitter;
use crate::kernels::arithmetic;
use crate::program::BlockEdge;
use crate::registers::{Class, ClassedRegister, Register};

/// A copy from an edge's argument to its parameter.
#[derive(Clone, Copy)]
struct Move {
    ty: Ty,
    to: ClassedRegister,
    from: ClassedRegister,
}

impl Emitter<'_> {
    /// Emits the moves of edge `number` of the block `source`, in an order in which none overwrites
    /// what another has yet to read.
    pub fn edge(&mut self, source: BlockId, number: usize) -> BlockEdge {
        self.release_scratch();
        let function = self.function;
        let edge = &function.blocks[source].exit.edges()[number];
        let start = self.program.steps.len();
        let masked = is_masked(&self.cfg, self.uniformity, (source, number), edge.target);
        let mut moves = Vec::new();
        for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
            let to = self.classed(param);
            let from = self.classed(arg);
            if to.register != from.register {
                let ty = function[param].ty;
                moves.push(Move { ty, to, from });
            }
        }
        // For each register, the move that writes it.
        let targets = moves.iter().map(|it| it.to.register);
        let writers: FxHashMap<Register, usize> = targets.zip(0..).collect();
        // For each move, how many others have yet to read what it overwrites.
        let mut readers = vec![0; moves.len()];
        for Move { from, .. } in &moves {
            if let Some(&writer) = writers.get(&from.register) {
                readers[writer] += 1;
            }
        }
        let mut ready: Vec<usize> = (0..moves.len())
            .rev()
            .filter(|&at| readers[at] == 0)
            .collect();
        let mut unseen = 0..moves.len();
        loop {
            let read = if let Some(at) = ready.pop() {
                let Move { ty, to, from } = moves[at];
                self.copy(ty, to, from, masked);
                from
            } else if let Some(at) = unseen.find(|&at| readers[at] > 0) {
                // Only cycles are left. Setting one source aside opens its cycle.
                let Move { ty, from, .. } = moves[at];
                self.release_scratch();
                moves[at].from.register = self.scratch(from.class);
                self.copy(ty, moves[at].from, from, false);
                from
            } else {
                break;
            };
            if let Some(&writer) = writers.get(&read.register) {
                readers[writer] -= 1;
                if readers[writer] == 0 {
                    ready.push(writer);
                }
            }
        }
        BlockEdge {
            target: self.block_numbers[edge.target],
            moves: start..self.program.steps.len(),
        }
    }

    /// Emits one copy. If it is `masked`, it leaves the idle lanes of `to` as they are.
    pub fn copy(&mut self, ty: Ty, to: ClassedRegister, from: ClassedRegister, masked: bool) {
        let isa = self.program.isa;
        if to.class == Class::Scalar {
            let op = if ty == Ty::Bool {
                Op::BoolCopy
            } else {
                Op::Copy
            };
            let run = arithmetic::scalar(isa, op, ty == Ty::Long);
            return self.push(run, to.register, &[from.register], 0);
        }
        let run = arithmetic::transfer(isa, ty, from.class == Class::Scalar, masked);
        if masked {
            let args = [Register::ACTIVE, from.register, to.register];
            self.push(run, to.register, &args, 0)
        } else {
            self.push(run, to.register, &[from.register], 0)
        }
    }
}
