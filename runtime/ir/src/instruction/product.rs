//! Products of matrices that the invocations of a subgroup hold between them.

/// `(a..., b..., c...)`. Yields `a * b + c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub rows: u8,
    pub columns: u8,
    /// The columns of `a`, and the rows of `b`.
    pub depth: u8,
    /// The elements are 32-bit floats, and not integers.
    pub is_float: bool,
    pub subgroup_size: u8,
}

impl Product {
    /// The numbers of rows and of columns that a matrix may have.
    pub const SIDES: [u8; 3] = [8, 16, 32];

    /// How the transpose of `a`, then `b`, then `c` and the result are dealt out.
    pub fn deals(self) -> [Deal; 3] {
        [
            (self.depth, self.rows),
            (self.depth, self.columns),
            (self.rows, self.columns),
        ]
        .map(|(height, width)| Deal::new(height.into(), width.into(), self.subgroup_size.into()))
    }
}

/// How a matrix is dealt out to a subgroup. Neighbouring invocations hold neighbouring columns, and
/// an invocation's components run down its column. So a row is one vector of lanes, and a part of a
/// column one invocation's load.
///
/// A subgroup that is wider than the matrix cuts it into bands of rows. A narrower one takes
/// several turns across it.
#[derive(Clone, Copy, Debug)]
pub struct Deal {
    /// The invocations that stand side by side in a band.
    pub abreast: u32,
    pub band_height: u32,
    /// How many columns each invocation holds a part of.
    turns: u32,
}

impl Deal {
    /// All three are powers of two, and the matrix has an element for each invocation.
    pub fn new(height: u32, width: u32, subgroup_size: u32) -> Self {
        let abreast = width.min(subgroup_size);
        let bands = subgroup_size >> abreast.ilog2();
        let turns = width >> abreast.ilog2();
        Self {
            abreast,
            band_height: height >> bands.ilog2(),
            turns,
        }
    }

    /// The number of components that each invocation holds.
    pub fn length(self) -> u32 {
        self.turns * self.band_height
    }

    /// The row and column of a component of the first invocation.
    pub fn position(self, component: u32) -> (u32, u32) {
        (
            component & (self.band_height - 1),
            (component >> self.band_height.trailing_zeros()) * self.abreast,
        )
    }

    /// The component that an element is, and the invocation that holds it.
    #[inline(always)]
    pub fn holder(self, row: u32, column: u32) -> (u32, u32) {
        let band = row >> self.band_height.trailing_zeros();
        let turn = column >> self.abreast.trailing_zeros();
        (
            turn * self.band_height + (row & (self.band_height - 1)),
            band * self.abreast + (column & (self.abreast - 1)),
        )
    }
}
