//! Machine instructions on virtual vector registers. A boolean is a vector of all ones or all
//! zeros.

use iced_x86::Code;
use smallvec::SmallVec;

use crate::cover::Cover;
use crate::pattern::Pattern;
use crate::region::{Family, LoopExit, Operand};
use crate::width::Width;

/// A virtual register, which is written once.
pub(crate) type Value = usize;

/// An instruction's encodings for 256 and for 512 bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Opcode {
    pub ymm: Code,
    pub zmm: Code,
}

impl Opcode {
    pub fn at(self, width: Width) -> Code {
        match width {
            Width::Ymm => self.ymm,
            Width::Zmm => self.zmm,
        }
    }
}

/// What an instruction does. Its arguments stand in brackets, and are in registers. The values that
/// it *sees* may be anywhere. The *frame* is the function's part of the stack.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    /// `result = opcode(args..., immediate)`.
    Plain(Opcode, Option<u8>),
    /// The same for a comparison, which AVX-512 leaves in a mask register.
    Compare(Opcode, Option<u8>),
    /// `(a, b, c)`, in the forms that overwrite `c` and `a`.
    Fused {
        onto_addend: Opcode,
        onto_factor: Opcode,
    },
    /// `(condition, yes, no)`.
    Select,
    /// `(a, b, yes, no)`. A comparison and a select, for AVX-512.
    SelectWhere(Opcode, Option<u8>),
    WidenHalves,
    NarrowToHalves,
    RoundToHalves,
    /// Writes its argument to a register of the interpreter, for the given one of the vectors.
    Keep(Operand, u32),
    /// `(leaders, actual, expected)`, seeing the predicate if there is one. For the given one of
    /// the vectors, writes the first argument to the frame, and notes whether the other two differ
    /// in a lane that matters.
    Survey {
        survey: Survey,
        copy: u32,
    },
    /// Sees `(base, index)`. Writes a site's pointers to the frame: null where the survey or the
    /// bounds fail.
    Point(usize),
    /// `(distances)` for a window, seeing `(base, index)` and any predicate. Yields each word, and
    /// four if it transposes.
    Load {
        site: usize,
        copy: u32,
        displacement: u32,
        size: u32,
    },
    /// The start of the loop.
    Begin,
    /// `(conditions...)`, seeing each move's value for each vector. The number is a position in
    /// [`Body::exits`].
    Leave {
        exit: usize,
        when: bool,
    },
    /// Ends an iteration, and pauses if it is time to. Sees what [`Kind::Leave`] does.
    Repeat(usize),
}

/// Where in the frame a survey leaves a word for each lane, and a word for each vector that is all
/// ones if it failed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Survey {
    pub leaders: u32,
    pub verdicts: u32,
    /// The vectors that share one verdict.
    pub span: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct MachineInst {
    pub kind: Kind,
    /// These must be in registers.
    pub args: SmallVec<[Value; 4]>,
    /// These may be anywhere.
    pub seen: SmallVec<[Value; 3]>,
    pub results: SmallVec<[Value; 4]>,
}

/// Where a value that no instruction makes is fetched from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// For the given one of the vectors.
    Outside(Operand, u32),
    /// A word of the frame.
    Frame(u32),
    /// A constant for each lane.
    Table(Vec<u32>),
}

/// A family of loads as it is compiled.
#[derive(Debug)]
pub(crate) struct LoadSite<'a> {
    pub family: &'a Family,
    pub pattern: &'a Pattern,
    /// None if the index is uniform.
    pub survey: Option<Survey>,
    /// In the frame: the number of offsets at which a group is in bounds, and then the last of
    /// them.
    pub limits: u32,
    /// In the frame: a pointer for each group.
    pub pointers: u32,
}

/// A scalar register that is copied to the frame before the first chunk overwrites it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SavedScalar {
    pub register: u32,
    pub slot: u32,
}

/// A region as machine instructions.
#[derive(Debug)]
pub(crate) struct Body<'a> {
    pub width: Width,
    /// How many vectors run side by side. Together they are a chunk.
    pub copies: u32,
    pub insts: Vec<MachineInst>,
    /// For each value, where it is fetched from, unless an instruction makes it.
    pub sources: Vec<Option<Source>>,
    /// For each value, whether all the vectors share it.
    pub is_shared: Vec<bool>,
    pub sites: Vec<LoadSite<'a>>,
    pub exits: Vec<&'a LoopExit>,
    /// The values that take on what [`Kind::Repeat`] sees.
    pub carried: Vec<Value>,
    pub saved: Vec<SavedScalar>,
    pub(crate) frame_size: u32,
}

impl Body<'_> {
    /// Makes room in the frame.
    pub fn reserve(&mut self, size: u32) -> u32 {
        let start = self
            .frame_size
            .next_multiple_of(size.next_power_of_two().min(64));
        self.frame_size = start + size;
        start
    }

    /// The lanes of a chunk.
    pub fn chunk(&self) -> u32 {
        self.copies * self.width.lanes()
    }

    /// Whether a load is a run of words that some vector reads lane by lane, and then transposes.
    pub(crate) fn transposes(&self, site: &LoadSite<'_>, size: u32) -> bool {
        size > 4
            && (0..self.copies).any(|copy| {
                match site.pattern.spots(site.family, copy, self.width) {
                    Some(spots) => Cover::new(&spots, size, self.width).is_none(),
                    None => *site.pattern == Pattern::Scattered,
                }
            })
    }

    /// The most values that instructions have made, that `counts` accepts, and that are needed at
    /// one time.
    pub(crate) fn pressure(&self, counts: impl Fn(Value) -> bool) -> usize {
        let mut is_live = vec![false; self.sources.len()];
        let mut live = 0;
        let mut most = 1;
        for inst in self.insts.iter().rev() {
            live -= inst
                .results
                .iter()
                .filter(|&&result| is_live[result])
                .count();
            let made = inst
                .args
                .iter()
                .chain(&inst.seen)
                .filter(|&&arg| self.sources[arg].is_none() && counts(arg));
            for &arg in made {
                live += usize::from(!is_live[arg]);
                is_live[arg] = true;
            }
            most = most.max(live);
        }
        most
    }

    pub(crate) fn drop_dead_code(&mut self) {
        let mut is_used = vec![false; self.sources.len()];
        self.carried.iter().for_each(|&value| is_used[value] = true);
        self.insts.reverse();
        self.insts.retain(|inst| {
            let stays =
                inst.results.is_empty() || inst.results.iter().any(|&result| is_used[result]);
            inst.args
                .iter()
                .chain(&inst.seen)
                .for_each(|&arg| is_used[arg] |= stays);
            stays
        });
        self.insts.reverse();
    }
}

macro_rules! opcodes {
    ($($name:ident = $ymm:ident, $zmm:ident;)*) => {
        $(pub(crate) const $name: Opcode = Opcode { ymm: Code::$ymm, zmm: Code::$zmm };)*
    };
}

opcodes! {
    COMPARE = INVALID, EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8;
    UCOMPARE = INVALID, EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8;
    ADD = VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32;
    SUB = VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32;
    MUL = VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32;
    MUL_EVEN = VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64;
    DOT_HALVES = VEX_Vpmaddwd_ymm_ymm_ymmm256, EVEX_Vpmaddwd_zmm_k1z_zmm_zmmm512;
    ABS = VEX_Vpabsd_ymm_ymmm256, EVEX_Vpabsd_zmm_k1z_zmmm512b32;
    UMIN = VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32;
    UMAX = VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32;
    SMIN = VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32;
    SMAX = VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32;
    AND = VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32;
    AND_NOT = VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32;
    OR = VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32;
    XOR = VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32;
    SHL = VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32;
    SHR = VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32;
    SAR = VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32;
    SHL_BY = VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8;
    SHR_BY = VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8;
    SAR_BY = VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8;
    SHL_HALVES_BY = VEX_Vpsllw_ymm_ymm_imm8, EVEX_Vpsllw_zmm_k1z_zmmm512_imm8;
    SHR_HALVES_BY = VEX_Vpsrlw_ymm_ymm_imm8, EVEX_Vpsrlw_zmm_k1z_zmmm512_imm8;
    SAR_HALVES_BY = VEX_Vpsraw_ymm_ymm_imm8, EVEX_Vpsraw_zmm_k1z_zmmm512_imm8;
    SHR_PAIRS_BY = VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8;
    SHUFFLE = VEX_Vpshufd_ymm_ymmm256_imm8, EVEX_Vpshufd_zmm_k1z_zmmm512b32_imm8;
    SHUFFLE_TWO = VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8;
    UNPACK_LOW = VEX_Vpunpckldq_ymm_ymm_ymmm256, EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32;
    UNPACK_HIGH = VEX_Vpunpckhdq_ymm_ymm_ymmm256, EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32;
    UNPACK_LOW_PAIRS = VEX_Vpunpcklqdq_ymm_ymm_ymmm256, EVEX_Vpunpcklqdq_zmm_k1z_zmm_zmmm512b64;
    UNPACK_HIGH_PAIRS = VEX_Vpunpckhqdq_ymm_ymm_ymmm256, EVEX_Vpunpckhqdq_zmm_k1z_zmm_zmmm512b64;
    PERMUTE = VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32;
    BROADCAST = VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32;
    LOAD = VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_zmm_k1z_zmmm512;
    STORE = VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_zmmm512_k1z_zmm;
    EQUAL = VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32;
    GREATER = VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32;
    FCOMPARE = VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae;
    FADD = VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er;
    FSUB = VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er;
    FMUL = VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er;
    FDIV = VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er;
    FMIN = VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae;
    FMAX = VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae;
    SQRT = VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er;
    ROUND = VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae;
    TO_FLOAT = VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er;
    TO_INTEGER = VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae;
    MUL_ADD_231 = VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er;
    MUL_ADD_213 = VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er;
    MUL_SUB_231 = VEX_Vfmsub231ps_ymm_ymm_ymmm256, EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er;
    MUL_SUB_213 = VEX_Vfmsub213ps_ymm_ymm_ymmm256, EVEX_Vfmsub213ps_zmm_k1z_zmm_zmmm512b32_er;
    NEG_MUL_ADD_231 = VEX_Vfnmadd231ps_ymm_ymm_ymmm256, EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er;
    NEG_MUL_ADD_213 = VEX_Vfnmadd213ps_ymm_ymm_ymmm256, EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er;
}
