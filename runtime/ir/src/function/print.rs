//! The text form of the IR, for logs and for snapshots under review.

use std::fmt::{self, Display, Formatter};

use super::{Edge, Exit, Function, Value};
use crate::instruction::{Call, Kind, Probe, Touch};
use crate::ty::Ty;

impl Function {
    fn name(&self, value: Value) -> String {
        match self[value].kind {
            Kind::Const(bits) if self[value].ty == Ty::Bool => (bits != 0).to_string(),
            Kind::Const(bits @ ..0x1_0000) => bits.to_string(),
            Kind::Const(bits) => format!("{bits:#x}"),
            Kind::Undef => "undef".into(),
            Kind::Input(input) => format!("{input:?}"),
            _ => format!("v{}", value.index()),
        }
    }

    fn list(&self, values: &[Value]) -> String {
        values
            .iter()
            .map(|&value| self.name(value))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("block{}({})", edge.target, self.list(&edge.args))
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (key, variable) in self.context.shared.iter().enumerate().skip(1) {
            writeln!(
                out,
                "shared {key} is %{}, {} bytes at {}",
                variable.id, variable.size, variable.offset
            )?;
        }
        for (id, block) in self.blocks.iter().enumerate() {
            writeln!(out, "block{id}({}):", self.list(&block.params))?;
            for &value in &block.body {
                let inst = &self[value];
                let line = format!(
                    "    {} = {} {}",
                    self.name(value),
                    inst.kind,
                    self.list(&inst.args)
                );
                writeln!(out, "{}", line.trim_end())?;
            }
            match &block.exit {
                Exit::Return => writeln!(out, "    return")?,
                Exit::Jump(edge) => writeln!(out, "    jump {}", self.edge(edge))?,
                Exit::Branch(condition, [yes, no]) => {
                    writeln!(
                        out,
                        "    if {} {} else {}",
                        self.name(*condition),
                        self.edge(yes),
                        self.edge(no)
                    )?;
                }
            }
        }
        Ok(())
    }
}

impl Display for Kind {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Op(op) => write!(out, "{op:?}"),
            Self::Load(access) | Self::Store(access) => {
                let verb = if matches!(self, Self::Load(_)) {
                    "Load"
                } else {
                    "Store"
                };
                let volatile = if access.volatile { " volatile" } else { "" };
                let space = access.space;
                let size = access.size;
                let shift = access.shift;
                let displacement = access.displacement;
                write!(
                    out,
                    "{verb}[{space:?}{volatile}, {size} bytes, << {shift}, + {}]",
                    displacement as i32
                )
            }
            Self::Atomic(atomic) => write!(out, "Atomic[{:?}, {:?}]", atomic.space, atomic.op),
            Self::Barrier(barrier) => write!(out, "Barrier[{:?}]", barrier.execution),
            Self::Call(Call::Probe(Probe::Access(touch))) => {
                let verb = match (touch.reads, touch.writes) {
                    (true, true) => "updates",
                    (_, true) => "writes",
                    _ => "reads",
                };
                let racer = if touch.racer == Touch::HARMLESS {
                    ""
                } else {
                    ", may race"
                };
                write!(
                    out,
                    "Probe[{verb} {:?}, {} bytes{racer}]",
                    touch.space, touch.size
                )
            }
            Self::Call(Call::Probe(Probe::Barrier(barrier))) => {
                write!(out, "Probe[{}]", Self::Barrier(barrier))
            }
            Self::Call(Call::Probe(probe)) => write!(out, "Probe[{probe:?}]"),
            other => write!(out, "{other:?}"),
        }
    }
}
