//! Words that hold both defined and undefined fields. The defective forms use an undefined one.

use super::Pair;

#[rustfmt::skip]
pub const PAIRS: &[Pair] = &[
    Pair {
        name: "uninitialized.pack_of_halves",
        groups: 1,
        source: "shared float unset[64];
        void main() { dst[lid] = uint(unpackHalf2x16(packHalf2x16(vec2(src[lid], unset[lid]))).@); }",
        defective: "y",
        corrected: "x",
    },
    Pair {
        name: "uninitialized.pack_of_bytes",
        groups: 1,
        source: "void main() {
            vec4 colour;
            colour.xyw = vec3(src[lid]);
            dst[lid] = uint(unpackUnorm4x8(packUnorm4x8(colour)).@);
        }",
        defective: "z",
        corrected: "w",
    },
    Pair {
        name: "uninitialized.pack_stored_whole",
        groups: 1,
        source: "void main() {
            vec2 both = vec2(src[lid]), one;
            one.x = both.x;
            dst[lid] = packHalf2x16(@);
        }",
        defective: "one",
        corrected: "both",
    },
    Pair {
        name: "uninitialized.pack_of_narrow_types",
        groups: 1,
        source: "void main() {
            u8vec4 bytes;
            bytes.yz = u8vec2(src[lid]);
            dst[lid] = unpack8(pack32(bytes)).@;
        }",
        defective: "x",
        corrected: "y",
    },
    Pair {
        name: "uninitialized.pack_of_words",
        groups: 1,
        source: "void main() {
            uvec2 words;
            words.y = src[lid];
            dst[lid] = uint(pack64(words) >> @);
        }",
        defective: "31",
        corrected: "32",
    },
    Pair {
        name: "uninitialized.pack_by_hand",
        groups: 1,
        source: "shared uint low[64], high[64];
        void main() {
            low[lid] = src[lid];
            dst[lid] = (low[lid] + (high[lid] << 12)) & @;
        }",
        defective: "0x1fff",
        corrected: "0xfff",
    },
    Pair {
        name: "uninitialized.pack_in_a_loop",
        groups: 1,
        source: "void main() {
            uint bytes[4], word = 0;
            for (uint i = 0; i < src[3]; i++) bytes[i] = lid;
            for (uint i = 0; i < src[4]; i++) word |= (bytes[i] & 255) << 8 * i;
            dst[lid] = bitfieldExtract(word, 8 * int(src[lid] % @), 8);
        }",
        defective: "4",
        corrected: "3",
    },
    Pair {
        name: "uninitialized.pack_through_memory",
        groups: 1,
        source: "shared uint tile[64];
        void main() {
            float unset;
            uint copies[40];
            tile[lid] = lid < 60 ? packHalf2x16(vec2(src[lid], unset)) : 0;
            barrier();
            copies[src[7]] = tile[63 - lid];
            dst[lid] = uint(unpackHalf2x16(copies[src[8] - 1]).@);
        }",
        defective: "y",
        corrected: "x",
    },
    Pair {
        name: "uninitialized.pack_through_a_shuffle",
        groups: 1,
        source: "void main() {
            uint unset, word = src[lid] << 16 | unset & 0xffff;
            dst[lid] = subgroupShuffleXor(word, 1) >> @;
        }",
        defective: "15",
        corrected: "16",
    },
    Pair {
        name: "uninitialized.fields_in_memory",
        groups: 1,
        source: "shared uint words[64];
        void main() {
            for (int i = 0; i < src[@]; i++) words[lid] = bitfieldInsert(words[lid], lid, 4 * i, 4);
            dst[lid] = words[lid];
        }",
        defective: "6",
        corrected: "8",
    },
    Pair {
        name: "uninitialized.masked_fields_in_memory",
        groups: 1,
        source: "shared uint words[64];
        void main() {
            for (uint i = 0; i < src[@]; i++) words[lid] = words[lid] & ~(3u << 2 * i) | (lid & 3) << 2 * i;
            dst[lid] = words[lid];
        }",
        defective: "12",
        corrected: "16",
    },
];
