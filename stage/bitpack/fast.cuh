// cuSZp's fixed-length coder on the fast path, without heads apart. It writes the words of bitpack.cuh.
#pragma once

#include "stage/bitpack/bitpack.cuh"
#include "stage/bitshuffle/fast.cuh"
#include "stage/strips/fast.cuh"

namespace gosz::fast {

template <class T, Layout kLayout>
struct BitPacker : CoderDefaults {
  static constexpr int kLeastBits = gosz::BitPacker::kLeastBits;

  struct Encoder : EncoderDefaults {
    GOSZ_DEVICE Descriptor put_strip(u32& out, u32, Pairs& r, const Extent<kLayout>& tile, u32 s) const {
      clear_outside<kBias>(r, tile, s);
      const u32 width = width_of(r), widest = warp_max(width), least = warp_min(width);
      const u32 spread = bit_length(widest - least), start = out;

      // A word too many is harmless, since the planes come over it.
      const auto put_column = [&](u32 p) { store_shared(out + 4 * p, ballot((width - least) & 1 << p)); };
      put_column(0), put_column(1);
      if (spread > 2) put_column(2), put_column(3), put_column(4);
      out += 4 * spread;
      __syncwarp();
      each_four_planes(r, widest, [&](const u32(&planes)[4], u32 first) {
        GOSZ_UNROLL
        for (u32 p = 0; p < 4; p++) append_words(out, planes[p], width, first + p);
      });
      return Descriptor::of((out - start) / 4, 0, least + (spread << kLeastBits));
    }
  };

  struct Decoder {
    GOSZ_DEVICE bool add_strip(Block& sums, const Strip& strip, Window<kWindowWords>& window, const Extent<kLayout>&,
                               Progress&, u32*) const {
      const u32 spread = strip.tag() >> kLeastBits;
      if (spread > strip.coder_words()) return false;
      u32 at = strip.at + window.shift, width = strip.tag() % (1 << kLeastBits);
      GOSZ_NO_UNROLL
      for (u32 p = 0; p < spread; p++) width += (window.words[at++] >> lane() & 1) << p;
      const u32 widest = warp_max(width), words = spread + warp_sum(width);
      if (widest > 32 || words != strip.coder_words()) return false;

      // A block's last plane is read again for each higher one, and a block with none reads the word of zero.
      u32 own = 0;
      add_planes(sums, widest, strip.is_along_x, [&](u32 p) {
        const u32 holders = ballot(width > p);
        if (width > p) own = at + __popc(holders & lanes_below());
        at += __popc(holders);
        return window.words[own];
      });
      return true;
    }
  };
};

}  // namespace gosz::fast
