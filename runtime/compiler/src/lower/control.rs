//! Walks the entry point's blocks in structured order, inlining calls. It keeps its own stack of
//! frames.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::rc::Rc;

use hornito_base::error::within;
use hornito_base::{Result, invalid};
use hornito_ir::{BlockId, Label, SiteId, Values, build};
use hornito_spirv::{Function, Id, Instruction, Op};
use rustc_hash::FxHashMap;

use super::budget::LOOP_NESTING;
use super::interface::Interface;
use super::order::{Case, Incoming, Order};
use super::pointer::Pointer;
use super::{Lowering, Object};

/// Whether [`Lowering::entry_point`] itself deals with the instruction.
pub(super) fn is_control(op: Op) -> bool {
    matches!(
        op,
        Op::Label | Op::Phi | Op::FunctionCall | Op::Branch | Op::BranchConditional | Op::Switch
    ) || matches!(op, Op::Return | Op::ReturnValue | Op::Unreachable)
}

/// A function that is being lowered.
struct Frame<'m> {
    function: &'m Function,
    order: Rc<Order>,
    /// By position. Once a loop's header is entered, its label stands for the loop's latch.
    labels: Vec<Label>,
    /// The position of the next block.
    next: usize,
    /// The label of the current block, and its instructions that remain.
    block: Id,
    remaining: Range<u32>,
    /// The loops around the current block.
    loops: Vec<OpenLoop>,
    /// The variable that carries each phi's value along the edges.
    phis: FxHashMap<Id, Pointer>,
    call: Option<InlinedCall<'m>>,
}

struct OpenLoop {
    /// The position of its header in the frame's order.
    position: usize,
    /// Its header in the IR.
    header: BlockId,
}

struct InlinedCall<'m> {
    instruction: Instruction<'m>,
    /// The variable that each return stores to.
    result: Pointer,
    /// Where the caller continues.
    after: Label,
    /// The call that the caller was itself inlined at.
    outer_caller: Option<SiteId>,
}

impl<'m> Lowering<'m> {
    pub(super) fn entry_point(&mut self, interface: &Interface) -> Result<()> {
        let body = self.b.label();
        self.b.jump(body, Vec::new());
        self.b.enter(body);
        self.initialize_globals(interface)?;
        self.pass_arguments(interface)?;
        self.cover_function(interface.function)?;
        let mut orders = FxHashMap::default();
        let frame = self.frame(interface.function, None, &mut orders)?;
        self.walk(frame, orders)
    }

    /// Inlines a function for the instruction that is being lowered, and gives its result.
    pub(super) fn inline(&mut self, function: Id, arguments: Vec<Object>) -> Result<Values> {
        let site = self.b.site;
        let i = self
            .module
            .instruction(self.sites[site.0 as usize].instruction);
        let mut orders = FxHashMap::default();
        let call = self.begin_call(i, function, arguments)?;
        let InlinedCall {
            result,
            after,
            outer_caller,
            ..
        } = call;
        self.cover_function(function)?;
        let frame = self.frame(function, Some(call), &mut orders)?;
        self.walk(frame, orders)?;
        self.caller = outer_caller;
        self.b.site = site;
        if self.b.enter(after).is_none() {
            return Err(invalid!("{} never returns", self.module.name(function)));
        }
        self.load(&result)
    }

    /// Lowers the function of `outermost` and all that it calls.
    fn walk(&mut self, outermost: Frame<'m>, mut orders: FxHashMap<Id, Rc<Order>>) -> Result<()> {
        let mut frames = vec![outermost];
        while let Some(frame) = frames.last_mut() {
            if let Some(number) = frame.remaining.next() {
                let i = self.module.instruction(number);
                self.mark(i);
                self.note_step(i).map_err(|error| self.locate(error, i))?;
                let callee = match i.op {
                    Op::FunctionCall => self.call(i, &mut orders).map(Some),
                    _ => self
                        .instruction(frame, i)
                        .and_then(|()| self.note_result(i))
                        .map(|()| None),
                };
                frames.extend(callee.map_err(|error| self.locate(error, i))?);
                self.spend(i.operands.len() as u64)?;
            } else if !self.next_block(frame)?
                && let Some(Frame {
                    call: Some(call), ..
                }) = frames.pop()
                && let Some(caller) = frames.last_mut()
                && !self.finish_call(&call)?
            {
                // The callee never returns, so the rest of the caller's block is dead.
                caller.remaining = 0..0;
            }
        }
        Ok(())
    }

    /// Ends the current block with a jump into the function `id`.
    fn frame(
        &mut self,
        id: Id,
        call: Option<InlinedCall<'m>>,
        orders: &mut FxHashMap<Id, Rc<Order>>,
    ) -> Result<Frame<'m>> {
        let function = self.module.function(id)?;
        let order = match orders.get(&id) {
            Some(order) => order.clone(),
            None => Rc::new(self.order(function)?),
        };
        orders.insert(id, order.clone());
        let labels: Vec<Label> = order.blocks.iter().map(|_| self.b.label()).collect();
        self.b.jump(labels[0], Vec::new());
        let phis = FxHashMap::default();
        Ok(Frame {
            function,
            order,
            labels,
            next: 0,
            block: 0,
            remaining: 0..0,
            loops: Vec::new(),
            phis,
            call,
        })
    }

    fn call(
        &mut self,
        i: Instruction<'m>,
        orders: &mut FxHashMap<Id, Rc<Order>>,
    ) -> Result<Frame<'m>> {
        let arguments = i
            .operands_from(1)
            .iter()
            .map(|&id| self.object(id).cloned());
        let arguments = arguments.collect::<Result<_>>()?;
        let call = self.begin_call(i, i.operand(0), arguments)?;
        self.frame(i.operand(0), Some(call), orders)
    }

    /// Gives the parameters of `function`, which `i` calls, their values.
    fn begin_call(
        &mut self,
        i: Instruction<'m>,
        function: Id,
        arguments: Vec<Object>,
    ) -> Result<InlinedCall<'m>> {
        let parameters = &self.module.function(function)?.parameters;
        if parameters.len() != arguments.len() {
            return Err(invalid!(
                "the function takes {} arguments",
                parameters.len()
            ));
        }
        for (&parameter, object) in parameters.iter().zip(arguments) {
            self.define_object(self.module.definition(parameter)?, object)?;
            self.relax_result(self.module.definition(parameter)?)?;
        }
        let result = if i.op == Op::FunctionCall {
            self.new_local(i.result, i.result_type)?
        } else {
            for &parameter in parameters {
                self.note_value(parameter, parameter)?;
            }
            self.new_local(function, self.type_of(function)?)?
        };
        Ok(InlinedCall {
            instruction: i,
            result,
            after: self.b.label(),
            outer_caller: self.caller.replace(self.b.site),
        })
    }

    /// Continues in the caller, unless the callee never returns.
    fn finish_call(&mut self, call: &InlinedCall<'_>) -> Result<bool> {
        self.caller = call.outer_caller;
        self.mark(call.instruction);
        if self.b.enter(call.after).is_none() {
            return Ok(false);
        }
        let result = self.load(&call.result)?;
        self.define(call.instruction, result)?;
        self.relax_result(call.instruction)?;
        self.note_block();
        self.note_result(call.instruction)?;
        Ok(true)
    }

    /// Closes the loops that have ended and enters the next block that can be reached, if any is
    /// left.
    fn next_block(&mut self, frame: &mut Frame<'m>) -> Result<bool> {
        loop {
            let has_ended =
                |open: &mut OpenLoop| frame.order.loop_ends[open.position] < Some(frame.next);
            while let Some(OpenLoop { position, header }) = frame.loops.pop_if(has_ended) {
                self.open_loops -= 1;
                if self.b.enter(frame.labels[position]).is_some() {
                    self.b.repeat(header, Vec::new());
                }
            }
            let position = frame.next;
            let Some(&block) = frame.order.blocks.get(position) else {
                return Ok(false);
            };
            frame.next += 1;
            if self.b.enter(frame.labels[position]).is_none() {
                continue;
            }
            if frame.order.loop_ends[position].is_some() {
                self.open_loops += 1;
                within("the nesting of loops", self.open_loops, LOOP_NESTING)?;
                let (header, _) = self.b.enter_loop(Vec::new());
                frame.loops.push(OpenLoop { position, header });
            }
            frame.remaining = frame.function.blocks[block].clone();
            return Ok(true);
        }
    }

    fn instruction(&mut self, frame: &mut Frame<'m>, i: Instruction<'m>) -> Result<()> {
        match i.op {
            Op::Label => frame.block = i.result,
            Op::Phi => {
                let variable = self.phi_variable(frame, i)?;
                let scalars = self.load(&variable)?;
                self.define(i, scalars)?;
                self.relax_result(i)?;
            }
            Op::Branch => {
                let target = self.leave_for(frame, i.operand(0))?;
                self.b.jump(target, Vec::new());
            }
            Op::BranchConditional => {
                let yes = self.leave_for(frame, i.operand(1))?;
                let no = self.leave_for(frame, i.operand(2))?;
                let condition = self.scalar(i.operand(0))?;
                self.cover_branch(i, condition);
                self.b
                    .branch(condition, (yes, Vec::new()), (no, Vec::new()));
            }
            Op::Switch => self.switch(frame, i)?,
            Op::Return | Op::ReturnValue | Op::Unreachable => match &frame.call {
                Some(call) if i.op != Op::Unreachable => {
                    if i.op == Op::ReturnValue {
                        self.store_object(&call.result, i.operand(0))?;
                    }
                    self.b.jump(call.after, Vec::new());
                }
                _ => {
                    if i.op == Op::Unreachable {
                        self.note_unreachable();
                    }
                    self.b.exit();
                }
            },
            _ => self.operation(i)?,
        }
        Ok(())
    }

    /// Sets the phis of block `target` for an edge from the current block, and gives the label to
    /// go to.
    fn leave_for(&mut self, frame: &mut Frame<'m>, target: Id) -> Result<Label> {
        let position = frame.order.positions[&target];
        if position < frame.next && !frame.loops.iter().any(|open| open.position == position) {
            return Err(invalid!("a loop is entered other than through its header"));
        }
        let order = frame.order.clone();
        for &Incoming { phi, value } in order.phis.get(&[frame.block, target]).into_iter().flatten()
        {
            let variable = self.phi_variable(frame, self.module.instruction(phi))?;
            self.store_object(&variable, value)?;
        }
        Ok(frame.labels[position])
    }

    fn phi_variable(&mut self, frame: &mut Frame<'m>, phi: Instruction<'_>) -> Result<Pointer> {
        Ok(match frame.phis.entry(phi.result) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.new_local(phi.result, phi.result_type)?),
        })
    }

    /// A chain of comparisons. Invocations that reach one case by different literals meet there.
    fn switch(&mut self, frame: &mut Frame<'m>, i: Instruction<'m>) -> Result<()> {
        let selector = self.scalar(i.operand(0))?;
        let default = self.leave_for(frame, i.operand(1))?;
        let mut labels = FxHashMap::from_iter([(i.operand(1), default)]);
        let cases = self.cases(i)?;
        if cases.is_empty() {
            self.cover_default(i);
        }
        for case @ &Case {
            literal, target, ..
        } in &cases
        {
            let target = match labels.entry(target) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(self.leave_for(frame, target)?),
            };
            let otherwise = self.b.label();
            let matches = build!(
                self.b,
                IEqual(selector, { self.b.int(selector, literal as i64) })
            );
            self.cover_case(i, case, matches);
            self.b
                .branch(matches, (target, Vec::new()), (otherwise, Vec::new()));
            if self.b.enter(otherwise).is_none() {
                return Ok(());
            }
        }
        self.b.jump(default, Vec::new());
        Ok(())
    }
}
