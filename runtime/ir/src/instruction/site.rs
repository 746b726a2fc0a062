//! Sites: where in the SPIR-V module an instruction came from.

/// A position in [`Context::sites`](crate::Context::sites).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SiteId(pub u32);

impl SiteId {
    /// Names the site for a message, with the innermost of the calls that lead to it. `name` names
    /// one instruction.
    pub fn describe(self, sites: &[Site], name: impl Fn(u32) -> String) -> String {
        const LONGEST: usize = 16;
        let chain = std::iter::successors(sites.get(self.0 as usize), |site| {
            sites.get(site.caller?.0 as usize)
        });
        chain
            .take(LONGEST)
            .map(|site| name(site.instruction))
            .collect::<Vec<_>>()
            .join(", called from ")
    }
}

/// One inlined copy of a SPIR-V instruction.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// The instruction's number in its module.
    pub instruction: u32,
    /// The call that this copy was inlined at.
    pub caller: Option<SiteId>,
}
