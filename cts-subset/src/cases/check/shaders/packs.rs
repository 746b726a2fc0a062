//! Words that hold both defined and undefined fields. The defective forms use an undefined one.

use super::Pair;

#[rustfmt::skip]
pub const PAIRS: &[Pair] = &[
    ("uninitialized.pack_of_halves", 1, "shared float unset[64];
        void main() { dst[lid] = uint(unpackHalf2x16(packHalf2x16(vec2(src[lid], unset[lid]))).@); }", ["y", "x"]),
    ("uninitialized.pack_of_bytes", 1, "void main() {
            vec4 colour;
            colour.xyw = vec3(src[lid]);
            dst[lid] = uint(unpackUnorm4x8(packUnorm4x8(colour)).@);
        }", ["z", "w"]),
    ("uninitialized.pack_stored_whole", 1, "void main() {
            vec2 both = vec2(src[lid]), one;
            one.x = both.x;
            dst[lid] = packHalf2x16(@);
        }", ["one", "both"]),
    ("uninitialized.pack_of_narrow_types", 1, "void main() {
            u8vec4 bytes;
            bytes.yz = u8vec2(src[lid]);
            dst[lid] = unpack8(pack32(bytes)).@;
        }", ["x", "y"]),
    ("uninitialized.pack_of_words", 1, "void main() {
            uvec2 words;
            words.y = src[lid];
            dst[lid] = uint(pack64(words) >> @);
        }", ["31", "32"]),
    ("uninitialized.pack_by_hand", 1, "shared uint low[64], high[64];
        void main() {
            low[lid] = src[lid];
            dst[lid] = (low[lid] + (high[lid] << 12)) & @;
        }", ["0x1fff", "0xfff"]),
    ("uninitialized.pack_in_a_loop", 1, "void main() {
            uint bytes[4], word = 0;
            for (uint i = 0; i < src[3]; i++) bytes[i] = lid;
            for (uint i = 0; i < src[4]; i++) word |= (bytes[i] & 255) << 8 * i;
            dst[lid] = bitfieldExtract(word, 8 * int(src[lid] % @), 8);
        }", ["4", "3"]),
    ("uninitialized.pack_through_memory", 1, "shared uint tile[64];
        void main() {
            float unset;
            uint copies[40];
            tile[lid] = lid < 60 ? packHalf2x16(vec2(src[lid], unset)) : 0;
            barrier();
            copies[src[7]] = tile[63 - lid];
            dst[lid] = uint(unpackHalf2x16(copies[src[8] - 1]).@);
        }", ["y", "x"]),
    ("uninitialized.pack_through_a_shuffle", 1, "void main() {
            uint unset, word = src[lid] << 16 | unset & 0xffff;
            dst[lid] = subgroupShuffleXor(word, 1) >> @;
        }", ["15", "16"]),
    ("uninitialized.fields_in_memory", 1, "shared uint words[64];
        void main() {
            for (int i = 0; i < src[@]; i++) words[lid] = bitfieldInsert(words[lid], lid, 4 * i, 4);
            dst[lid] = words[lid];
        }", ["6", "8"]),
    ("uninitialized.masked_fields_in_memory", 1, "shared uint words[64];
        void main() {
            for (uint i = 0; i < src[@]; i++) words[lid] = words[lid] & ~(3u << 2 * i) | (lid & 3) << 2 * i;
            dst[lid] = words[lid];
        }", ["12", "16"]),
];
