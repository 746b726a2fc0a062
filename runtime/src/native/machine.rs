//! Machine instructions on virtual vector registers. A boolean is a vector of all ones or all zeros.

use iced_x86::Code;
use smallvec::SmallVec;

use super::{Load, Operand, Width};

/// A virtual register, which is written once.
pub(super) type Value = usize;

/// An instruction's encodings for 256 and for 512 bits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Opcode(pub Code, pub Code);

impl Opcode {
    pub fn at(self, width: Width) -> Code {
        if width == Width::Ymm { self.0 } else { self.1 }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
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
    WidenHalves,
    NarrowToHalves,
    RoundToHalves,
    /// Writes its argument to a register of the interpreter, for the given one of the vectors.
    Keep(Operand, u32),
    /// `(index)`. For the given one of the vectors, notes where its first lane is and whether the others are near.
    /// Yields their distances: in words, or in bytes for a narrower load.
    Survey {
        shape: usize,
        copy: u32,
        load: Load,
    },
    /// `(distances..., indices...)`, one for each vector. Yields each word for each vector.
    Load(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Inst {
    pub kind: Kind,
    pub args: SmallVec<[Value; 4]>,
    pub results: SmallVec<[Value; 2]>,
}

#[derive(Clone, Debug)]
pub(super) struct LoadSite {
    pub load: Load,
    /// The survey of its index, and the index's register. `None` for a uniform offset.
    pub shape: Option<(usize, u32)>,
    /// The interpreter's register for each word.
    pub homes: SmallVec<[u32; 4]>,
}

#[derive(Debug)]
pub(super) struct Body {
    pub width: Width,
    /// How many vectors run side by side.
    pub copies: u32,
    pub insts: Vec<Inst>,
    /// For each value that no instruction makes: where to fetch it from, and for which of the vectors.
    pub sources: Vec<Option<(Operand, u32)>>,
    pub loads: Vec<LoadSite>,
    pub shapes: usize,
}

impl Body {
    /// The most values that instructions have made and that are needed at one time.
    pub fn pressure(&self) -> usize {
        let mut is_live = vec![false; self.sources.len()];
        let (mut live, mut most) = (0, 0);
        for inst in self.insts.iter().rev() {
            live -= inst.results.iter().filter(|&&result| is_live[result]).count();
            live += inst
                .args
                .iter()
                .filter(|&&arg| self.sources[arg].is_none() && !std::mem::replace(&mut is_live[arg], true))
                .count();
            most = most.max(live + inst.results.len());
        }
        most
    }
}

macro_rules! opcodes {
    ($($name:ident = $ymm:ident, $zmm:ident;)*) => {
        $(pub(super) const $name: Opcode = Opcode(Code::$ymm, Code::$zmm);)*
    };
}

opcodes! {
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
