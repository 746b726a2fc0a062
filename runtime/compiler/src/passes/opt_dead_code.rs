//! Removes the instructions and parameters that nothing essential depends on.

use hornito_ir::{Cfg, Function, Kind, Value};

pub(super) fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    // For each parameter, its block and its position there.
    let mut places = vec![(0, 0); function.value_count()];
    for (id, block) in function.blocks.iter().enumerate() {
        for (position, param) in block.params.iter().enumerate() {
            places[param.index()] = (id, position);
        }
    }
    let mut live = vec![false; function.value_count()];
    let mut stack: Vec<Value> = function
        .body()
        .filter(|&value| function[value].kind.effects().essential)
        .collect();
    stack.extend(
        function
            .blocks
            .iter()
            .filter_map(|block| block.exit.condition()),
    );
    while let Some(value) = stack.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        stack.extend_from_slice(&function[value].args);
        if function[value].kind == Kind::Param {
            let (block, position) = places[value.index()];
            for &(source, edge) in &cfg.predecessors[block] {
                stack.push(function.blocks[source].exit.edges()[edge].args[position]);
            }
        }
    }
    function.retain(|value, _| live[value.index()]);
    for (id, edges) in cfg.predecessors.iter().enumerate() {
        let mut params = std::mem::take(&mut function.blocks[id].params);
        for &(source, edge) in edges {
            let mut params = params.iter();
            let args = &mut function.blocks[source].exit.edges_mut()[edge].args;
            args.retain(|_| params.next().is_some_and(|param| live[param.index()]));
        }
        params.retain(|param| live[param.index()]);
        function.blocks[id].params = params;
    }
}
