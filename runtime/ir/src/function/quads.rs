//! Which invocations form the *quads* that derivatives are taken across.
//!
//! A quad is always four neighbouring lanes, so that subgroup operations see the same quads. Where
//! it must also be a square of local ids, lanes are not in the order of local invocation indices.

/// The shape of a quad among the local ids of its workgroup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quads {
    /// Four consecutive local invocation indices.
    #[default]
    Linear,
    /// Two by two. The workgroup's width and height are even.
    Square,
}

impl Quads {
    /// The local invocation index that runs in `lane`, in a workgroup of this `width`.
    pub fn index_of_lane(self, lane: u32, width: u32) -> u32 {
        if self == Self::Linear {
            return lane;
        }
        let in_rows = lane % (2 * width);
        let x = in_rows / 4 * 2 + lane % 2;
        lane - in_rows + lane / 2 % 2 * width + x
    }

    /// The inverse of [`Self::index_of_lane`].
    pub fn lane_of_index(self, index: u32, width: u32) -> u32 {
        if self == Self::Linear {
            return index;
        }
        let in_rows = index % (2 * width);
        let x = in_rows % width;
        index - in_rows + x / 2 * 4 + in_rows / width * 2 + x % 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn square_quads_tile_two_rows_at_a_time() {
        let indices = [0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11, 12, 13, 18, 19];
        for (lane, index) in (0..).zip(indices) {
            assert_eq!(Quads::Square.index_of_lane(lane, 6), index);
            assert_eq!(Quads::Square.lane_of_index(index, 6), lane);
        }
    }
}
