//! The probes of coverage. A point that the interpreter has already reached gets no code.

use hornito_ir::{Cover, Op, Value};

use super::Lowering;
use crate::machine::{MachineOp, Reg, Size};

impl Lowering<'_> {
    /// Notes which ways the active lanes go, given their `condition`.
    pub fn cover(&mut self, cover: Cover, condition: Value) {
        let holds = self.bits(condition);
        let taken = self.both(self.active, holds);
        let others = self.long_op(Op::Xor, self.active, taken);
        self.flag(cover.yes, taken);
        self.flag(cover.no, others);
    }

    /// Takes `point` as reached if the scalar `lanes` is not zero. There is no branch, so this
    /// costs the same once the point has become a common one.
    pub fn flag(&mut self, point: u32, lanes: Reg) {
        let context = &self.setting.function.context;
        if context.has_reached(point) || self.b.as_number(lanes) == Some(0) {
            return;
        }
        let offset = *self.coverage_flags.entry(point).or_insert_with(|| {
            self.state_size += size_of::<u64>();
            self.state_size - size_of::<u64>()
        }) as i32;
        let load = MachineOp::ScalarLoad(Size::Long, offset, 0);
        let old = self.b.emit_own(load, &[Reg::STATE]);
        let new = self.long_op(Op::Or, old, lanes);
        let store = MachineOp::ScalarStore(Size::Long, offset, 0);
        self.b.effect(store, &[new, Reg::STATE]);
    }
}
