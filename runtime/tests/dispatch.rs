//! Dispatches, through the face.

use std::sync::Arc;

use hornito_runtime::{
    AddressSpace, Descriptor, Dispatch, Error, Executor, Memory, Module, Resources, Shader,
    ShaderOptions, WorkerPool,
};

#[test]
fn a_panic_in_any_worker_fails_the_dispatch_and_no_later_one() {
    struct Faulty;
    impl Resources for Faulty {
        fn descriptor(&self, _: usize, _: u32) -> Descriptor {
            panic!("on purpose")
        }
    }
    let module = Arc::new(Module::parse(include_bytes!("double.spv")).unwrap());
    let shader = Shader::new(module, ShaderOptions::default()).unwrap();
    let space = Arc::new(AddressSpace::default());
    let mut executor = Executor::new(WorkerPool::new(4));
    let failure = executor.dispatch(&Dispatch::new(&shader, [60_000, 1, 1], &Faulty, &space));
    assert_eq!(failure, Err(Error::Internal("on purpose".into())));

    let buffer = Memory::new(&space, 960_000).unwrap().range(0, u64::MAX);
    let mut last = [0; 4];
    buffer.fill(21);
    executor
        .dispatch(&Dispatch::new(
            &shader,
            [60_000, 1, 1],
            &[Descriptor::Buffer(buffer.clone())],
            &space,
        ))
        .unwrap();
    buffer.read(959_996, &mut last);
    assert_eq!(u32::from_le_bytes(last), 42);
}
