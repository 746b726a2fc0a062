//! Findings as data.

use hornito_base::options::Kind;

/// One defect, as one command showed it.
#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    /// Where it showed, and then the other party or the origin.
    pub sites: Vec<Site>,
    pub memory: Memory,
    /// The racing writes store one value.
    pub same_value: bool,
    pub count: u64,
    /// The fingerprint of the shader's module.
    pub module: Option<String>,
    pub pipeline: Option<String>,
    /// The number of the dispatch in its process.
    pub dispatch: Option<u64>,
}

/// What is known of the memory that a finding is about.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub variable: Option<String>,
    /// The set and the binding.
    pub binding: Option<[u32; 2]>,
    /// The offset and the size in bytes.
    pub bytes: Option<[u32; 2]>,
}

#[derive(Clone, Debug, Default)]
pub struct Site {
    /// The file and the line.
    pub location: Option<(String, u32)>,
    pub text: Option<String>,
    /// A SPIR-V instruction, or a command.
    pub instruction: String,
    /// The instruction's number in its module.
    pub number: Option<u32>,
    /// For a site without text: the instruction with what its operands are made of, and no ids. It
    /// stays the same when other parts of the shader are edited.
    pub expression: Option<String>,
    /// The calls that lead here, from the innermost.
    pub callers: Vec<String>,
    /// The ids of the workgroup and of the local invocation.
    pub actor: Option<[[u32; 3]; 2]>,
    /// What happened here, as a phrase that "by invocation" can follow.
    pub action: String,
}

impl Finding {
    /// The advice for a finding whose file is called by the module's fingerprint.
    pub const HOW_TO_LABEL: &str = "a fingerprint stands in for a missing file name; \
                                    in wgpu, give the shader module its file's path as its `label`";

    pub fn new(kind: Kind, message: String, sites: Vec<Site>) -> Self {
        let (memory, module, pipeline, dispatch) = Default::default();
        Self {
            kind,
            message,
            sites,
            memory,
            same_value: false,
            count: 1,
            module,
            pipeline,
            dispatch,
        }
    }

    /// A defect of a Vulkan command. `action` says what became of the command, as in "skipped".
    pub fn of_command(kind: Kind, command: &str, action: &str, message: String) -> Self {
        Self::new(
            kind,
            message,
            vec![Site {
                instruction: command.into(),
                action: action.into(),
                ..Site::default()
            }],
        )
    }

    /// The kind of defect, and what is wrong in one line.
    pub fn headline(&self) -> String {
        format!("{}: {}", self.kind.name(), self.message)
    }

    /// Whether the module has source lines, but no name for their file.
    pub fn lacks_file_name(&self) -> bool {
        self.sites
            .iter()
            .flat_map(|site| &site.location)
            .any(|(file, _)| Some(file) == self.module.as_ref())
    }

    /// Says which dispatch showed the defect.
    pub fn in_dispatch(self, pipeline: Option<&str>, dispatch: u64) -> Self {
        Self {
            pipeline: pipeline.map(Into::into),
            dispatch: Some(dispatch),
            ..self
        }
    }
}
