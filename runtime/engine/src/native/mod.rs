//! Moves a dispatch from the interpreter to machine code, between two batches.

mod bridge;

use hornito_base::{Result, unsupported};
use hornito_codegen::{Code, Interrupted, Runner, Target, Workspace};

pub(crate) use self::bridge::Bridge;
use crate::program::{Hints, Native, Program};

/// What runs one thread's batches of a dispatch.
pub(crate) struct Tier<'a> {
    program: &'a Program,
    /// Absent if the dispatch stays with the interpreter.
    native: Option<&'a Native>,
    workspace: &'a mut Workspace,
    current: Option<(&'a Code, Runner<'a>)>,
    /// How many versions the program had when they were last looked through.
    seen: usize,
    /// The workgroups whose lanes the runner has been given.
    seated: usize,
    /// The dispatch may reach memory that no padding follows.
    may_lack_padding: bool,
}

impl<'a> Tier<'a> {
    /// The dispatch has so many `workgroups`.
    pub fn new(
        program: &'a Program,
        workspace: &'a mut Workspace,
        workgroups: u64,
        may_lack_padding: bool,
    ) -> Self {
        let native = program
            .native
            .as_deref()
            .filter(|native| native.pays_for(workgroups));
        Self {
            program,
            native,
            workspace,
            current: None,
            seen: 0,
            seated: 0,
            may_lack_padding,
        }
    }

    /// Takes note of the `work` that the interpreter has done for so many workgroups.
    pub fn note(&self, work: u64, workgroups: usize) {
        if let Some(native) = &self.program.native {
            native.note(work / workgroups as u64);
        }
    }

    /// How many of a batch's `workgroups` to interpret before the next review.
    pub fn slice(&self, workgroups: usize) -> usize {
        /// Fewer lanes would waste most of each step.
        const LANES: usize = 64;
        match self
            .native
            .is_some_and(|native| native.may_be_long(workgroups))
        {
            true => (LANES / self.program.shape.stride).clamp(1, workgroups),
            false => workgroups,
        }
    }

    pub fn has_code(&self) -> bool {
        self.current.is_some()
    }

    /// Compiles the shader if that is due, and takes up the newest version that suits the dispatch.
    /// The interpreter has just done `work`, and so many times as much is `left`.
    ///
    /// # Safety
    /// The bridge is for this tier's program, whose prologue has run. It leads to the same file and
    /// environment in every call.
    pub unsafe fn review(
        &mut self,
        bridge: &mut Bridge<'_, '_>,
        work: u64,
        left: u64,
    ) -> Result<()> {
        let Some(native) = self.native else {
            return Ok(());
        };
        if let Some((_, runner)) = &mut self.current {
            runner.report(bridge);
        }
        // SAFETY: the duties are the same.
        unsafe { self.take_newest(native, bridge)? };
        let strays = self.current.as_ref().map(|(code, _)| code.strays());
        let is_due = match &strays {
            Some(strays) => !strays.is_empty() && !self.may_lack_padding,
            None => self.native.is_some() && native.add_work(work, left),
        };
        if is_due {
            let hints = Hints {
                sample: &|value| bridge.sample(value),
                buffer_size: &|key| bridge.buffer_size(key),
            };
            native.compile(
                self.seen,
                &self.program.shape,
                hints,
                strays.unwrap_or_default(),
            );
            // SAFETY: the duties are the same.
            unsafe { self.take_newest(native, bridge)? };
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Self::review`].
    unsafe fn take_newest(
        &mut self,
        native: &'a Native,
        bridge: &mut Bridge<'_, '_>,
    ) -> Result<()> {
        if std::mem::replace(&mut self.seen, native.count()) == self.seen {
            return Ok(());
        }
        let suits = |code: &&Code| code.suits(|value| bridge.sample(value));
        if let Some(code) = native.versions().find(suits) {
            self.put_workspace_back();
            if code.needs_padding() && self.may_lack_padding {
                self.native = None;
                return Ok(());
            }
            // SAFETY: the target is that of the program's instruction set, which the processor has.
            // The code suits the dispatch, and the bridge is for its shader.
            let runner = unsafe {
                Runner::new(
                    code,
                    self.program.isa,
                    std::mem::take(self.workspace),
                    bridge,
                )?
            };
            self.current = Some((code, runner));
            self.seated = 0;
        }
        Ok(())
    }

    fn put_workspace_back(&mut self) {
        if let Some((_, runner)) = self.current.take() {
            *self.workspace = runner.into_workspace();
        }
    }

    /// Runs a batch of so many `workgroups`, which starts with `first`. There must be code.
    #[inline]
    pub fn run(
        &mut self,
        first: [u32; 3],
        workgroups: usize,
        bridge: &mut Bridge<'_, '_>,
    ) -> std::result::Result<(), Interrupted> {
        let (_, runner) = self.current.as_mut().expect("the tier has code");
        if std::mem::replace(&mut self.seated, workgroups) != workgroups {
            runner.seat(&self.program.shape.mask(workgroups).0);
        }
        runner
            .run(first, bridge)
            .inspect_err(|_| runner.report(bridge))
    }
}

impl Drop for Tier<'_> {
    fn drop(&mut self) {
        self.put_workspace_back();
    }
}

/// A shader's machine code, for people to read.
#[derive(Clone, Debug)]
pub struct MachineCode {
    /// Whether it is for AArch64, and not for x86-64.
    pub is_aarch64: bool,
    /// The invocations that it runs side by side.
    pub lanes: usize,
    pub bytes: Vec<u8>,
}

impl Program {
    /// Compiles the shader so that it suits any dispatch, if it would be compiled once it was hot.
    pub fn machine_code(&self) -> Result<Option<MachineCode>> {
        let Some(native) = &self.native else {
            return Ok(None);
        };
        let code = native.code(
            &self.shape,
            Hints {
                sample: &|_| None,
                buffer_size: &|_| 0,
            },
            &[],
        );
        let code = code.map_err(|refusal| unsupported!("machine code ({refusal})"))?;
        Ok(Some(MachineCode {
            is_aarch64: native.target == Target::Neon,
            lanes: code.lanes(),
            bytes: code.instructions().to_vec(),
        }))
    }
}
