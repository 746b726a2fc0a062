//! Operators on values. They take vectors a component at a time, and pass on what is undefined.

use hornito_spirv::scalar::{Notation, Scalar, ScalarType};

use super::Result;
use super::arithmetic::{Binary, Side, Unary, convert};
use super::syntax::Junction;
use crate::value::Value;

/// One side of an operator.
pub(super) struct Operand {
    pub value: Value,
    /// Whether it is made of numbers without a suffix.
    pub is_abstract: bool,
}

/// The components of a vector, or a scalar alone. An array of scalars counts as a vector.
fn components<'v>(value: &'v Value, user: &str) -> Result<&'v [Value]> {
    let is_scalar = |it: &Value| matches!(it, Value::Scalar(_) | Value::Undefined | Value::Outside);
    let what = match value {
        _ if is_scalar(value) => return Ok(std::slice::from_ref(value)),
        Value::Sequence { more: 1.., .. } => "a long array: give a range".into(),
        Value::Sequence { elements, .. } if elements.iter().all(is_scalar) => return Ok(elements),
        Value::Sequence { .. } => "a matrix or an array of composites".into(),
        Value::Struct(_) => "a structure".into(),
        other => format!("`{}`", other.show(Notation::Short)),
    };
    Err(format!("{user} takes scalars and vectors, and not {what}."))
}

fn is_vector(value: &Value) -> bool {
    matches!(value, Value::Sequence { .. })
}

/// A vector of `elements`, or else the only one.
fn gather(mut elements: Vec<Value>, is_vector: bool) -> Value {
    match elements.pop_if(|_| !is_vector) {
        Some(only) => only,
        None => Value::Sequence { elements, more: 0 },
    }
}

pub(super) fn unary(operator: Unary, value: &Value) -> Result<Value> {
    let each = |component: &Value| match component {
        Value::Scalar(scalar) => Ok(Value::Scalar(Scalar::new(
            operator.result(scalar.ty())?,
            operator.apply(scalar.ty(), scalar.bits()),
        ))),
        absent => Ok(absent.clone()),
    };
    let all = components(value, &format!("`{}`", operator.sign()))?;
    let results = all.iter().map(each).collect::<Result<_>>()?;
    Ok(gather(results, is_vector(value)))
}

/// A scalar goes with each component of a vector.
pub(super) fn binary(operator: Binary, left: &Operand, right: &Operand) -> Result<Value> {
    let user = format!("`{}`", operator.sign());
    let lefts = components(&left.value, &user)?;
    let rights = components(&right.value, &user)?;
    let length = match (is_vector(&left.value), is_vector(&right.value)) {
        (true, true) if lefts.len() != rights.len() => {
            let [left, right] = [lefts.len(), rights.len()];
            return Err(format!(
                "{user} cannot take vectors of {left} and {right} components."
            ));
        }
        (true, _) => lefts.len(),
        (false, _) => rights.len(),
    };
    let side = |scalar: Scalar, operand: &Operand| Side {
        ty: scalar.ty(),
        literal: operand.is_abstract.then_some(scalar.bits()),
    };
    let each = |pair: (&Value, &Value)| match pair {
        (&Value::Scalar(a), &Value::Scalar(b)) => {
            let types = operator.signature(side(a, left), side(b, right))?;
            let a = convert(a.bits(), a.ty(), types.left);
            let b = convert(b.bits(), b.ty(), types.right);
            let bits = operator.apply(types, a, b)?;
            Ok(Value::Scalar(Scalar::new(types.result, bits)))
        }
        (Value::Scalar(_), absent) | (absent, _) => Ok(absent.clone()),
    };
    let pairs = lefts.iter().cycle().zip(rights.iter().cycle()).take(length);
    let results = pairs.map(each).collect::<Result<_>>()?;
    Ok(gather(
        results,
        is_vector(&left.value) || is_vector(&right.value),
    ))
}

/// A vector of the components of `arguments`, or of one scalar repeated.
pub(super) fn vector(ty: ScalarType, length: usize, arguments: &[Value]) -> Result<Value> {
    let mut elements = Vec::new();
    for argument in arguments {
        elements.extend_from_slice(components(argument, "A vector")?);
    }
    if let [only] = &elements[..] {
        elements = vec![only.clone(); length];
    }
    if elements.len() == length {
        unary(Unary::Convert(ty), &gather(elements, true))
    } else if arguments.contains(&Value::Undefined) {
        // It is not known how many components that has.
        Ok(Value::Undefined)
    } else {
        let given = elements.len();
        Err(format!("The vector has {length} components, not {given}."))
    }
}

/// Whether a value is other than zero, or `None` if that is undefined. A vector needs a `junction`
/// for its components.
pub(super) fn truth(value: &Value, junction: Option<Junction>) -> Result<Option<bool>> {
    let each = |component: &Value| match component {
        Value::Scalar(it) => Some(convert(it.bits(), it.ty(), ScalarType::Bool) != 0),
        _ => None,
    };
    let all = components(value, "A condition")?;
    match (junction, all) {
        (Some(junction), _) => {
            let start = Some(!junction.decisive());
            Ok(all.iter().map(each).fold(start, |a, b| junction.join(a, b)))
        }
        (None, [only]) if !is_vector(value) => Ok(each(only)),
        (None, _) => {
            Err("A vector is neither true nor false: put all() or any() around it.".into())
        }
    }
}

pub(super) fn of_truth(truth: Option<bool>) -> Value {
    truth.map_or(Value::Undefined, |it| {
        Value::Scalar(Scalar::new(ScalarType::Bool, it.into()))
    })
}
