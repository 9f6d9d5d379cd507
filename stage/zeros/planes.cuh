// FZ-GPU's coder: a bitshuffle in sign and magnitude, and then the removal of zeros. The twin of planes.go.
#pragma once

#include "stage/bitshuffle/bitshuffle.cuh"
#include "stage/zeros/zeros.cuh"

namespace gosz {

class PlaneCoder : public StripCoder {
  zeros::Remover remover;

  template <int kBytes>
  static GOSZ_DEVICE void shuffle(Block& block) {
    bitshuffle::to_planes<kBytes>(block);
    bitshuffle::to_sign_magnitude<8 * kBytes>(block);
  }

  template <int kBytes>
  static GOSZ_DEVICE bool unshuffle(Block& block, const u32* src, u32 words, u32 width) {
    u32 planes[8 * kBytes];
    const bool ok = zeros::restore(planes, width, src, words);
    bitshuffle::from_sign_magnitude(planes, width);
    bitshuffle::from_planes<kBytes>(block, planes);
    return ok;
  }

 public:
  GOSZ_DEVICE void measure(Block& block, u32, Rows&) {
    tag = warp_max(bitshuffle::width(block));
    if (tag > 16) {
      shuffle<4>(block);
    } else if (tag > 8) {
      shuffle<2>(block);
    } else if (tag > 0) {
      shuffle<1>(block);
    }
    words = remover.measure(block, tag);
  }

  static GOSZ_DEVICE Spool spool(Rows& rows) { return Spool::of(rows.words); }

  GOSZ_DEVICE void write(u32* dst, const Block& planes, Rows&) const { remover.write(dst, planes, tag); }

  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32 tag, u32, Rows&) const {
    if (tag <= 8) return unshuffle<1>(block, src, words, tag);
    if (tag <= 16) return unshuffle<2>(block, src, words, tag);
    return unshuffle<4>(block, src, words, lesser(tag, 32u)) && tag <= 32;
  }
};

}  // namespace gosz
