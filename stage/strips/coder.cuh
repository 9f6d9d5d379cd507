// What a coder of strips looks like to a kernel. The twin of Coder in strips.go.
#pragma once

#include "stage/tile/tile.cuh"

namespace gosz {

using Block = u32[kBlockLen];

// A descriptor describes a strip, which is its coder's words and then its exceptions.
struct Descriptor {
  static constexpr int kCoderBits = 11, kTagBits = 9;
  static constexpr u32 kRefused = ~0u;  // which no strip has, since its exceptions cannot be that long
  u32 bits;

  static GOSZ_DEVICE Descriptor of(u32 coder_words, u32 exception_words, u32 tag) {
    return {coder_words | tag << kCoderBits | exception_words << (kCoderBits + kTagBits)};
  }
  GOSZ_DEVICE u32 coder_words() const { return bits % (1 << kCoderBits); }
  GOSZ_DEVICE u32 tag() const { return (bits >> kCoderBits) % (1 << kTagBits); }
  GOSZ_DEVICE u32 exception_words() const { return bits >> (kCoderBits + kTagBits); }
  GOSZ_DEVICE u32 words() const { return coder_words() + exception_words(); }
};

// Shared memory in which a tile's words can wait for their place in the output.
struct Spool {
  u32* words;
  u32 size;

  template <u32 kSize>
  static GOSZ_DEVICE Spool of(u32 (&words)[kSize]) {
    return {words, kSize};
  }
};

// A coder derives from this, and adds:
//
//   void measure(Block&, u32 valid, Rows&);             sets words and tag; residuals outside the array are zero
//   void write(u32* dst, const Block&, Rows&);          writes that many words
//   bool read(Block&, const u32* src, u32 words, u32 tag, u32 valid, Rows&);
//
// read returns whether the words and the tag are well formed, and stays within src either way. The whole warp must make
// each call. A call may change the block, and use the warp's own part of the rows. The whole thread block calls
// read and measure. The latter must synchronize before it uses the rows, since a predictor may still be reading them.
struct StripCoder {
  u32 words, tag;

  // The whole thread block calls one of these first. They may hold a barrier.
  GOSZ_DEVICE void begin_encoding() {}
  GOSZ_DEVICE void begin_decoding() {}

  // Does the part of write that needs no place in the output, while that place is being found.
  GOSZ_DEVICE void prepare(Block&, Rows&) {}

  // Memory that neither prepare nor write needs. For a tile that fits there, write is given a part of it.
  static GOSZ_DEVICE Spool spool(Rows&) { return {}; }
};

// How many of a block's values reach to its last valid one, in whole rows of four.
GOSZ_DEVICE u32 reach(u32 valid) { return (bit_length(valid) + 3) & ~3u; }

// One number for each lane, stored as bit planes.
namespace column {

GOSZ_DEVICE void write(u32* dst, u32 x, u32 planes) {
  u32 mine = 0;
  GOSZ_NO_UNROLL
  for (u32 p = 0; p < planes; p++) {
    const u32 plane = ballot(x >> p & 1);
    if (lane() == p) mine = plane;
  }
  if (lane() < planes) dst[lane()] = mine;
}

GOSZ_DEVICE u32 read(const u32* src, u32 planes) {
  const u32 mine = lane() < planes ? load_constant(src + lane()) : 0;
  u32 x = 0;
  GOSZ_NO_UNROLL
  for (u32 p = 0; p < planes; p++) x |= (from_lane(mine, p) >> lane() & 1) << p;
  return x;
}

}  // namespace column
}  // namespace gosz
