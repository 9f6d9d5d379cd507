// FZ-GPU's coder on the fast path. It writes the words of planes.cuh.
#pragma once

#include "stage/bitshuffle/fast.cuh"
#include "stage/strips/fast.cuh"
#include "stage/zeros/zeros.cuh"

namespace gosz::fast {

template <class T, Layout kLayout>
struct PlaneCoder : CoderDefaults {
  static GOSZ_DEVICE u32 own_leader() { return 1 << (lane() & ~3); }

  // Where the lane's word is in a row that keeps some groups.
  static GOSZ_DEVICE u32 place_in_row(u32 kept) { return 4 * __popc(kept & (own_leader() - 1)) + lane() % 4; }

  struct Encoder : EncoderDefaults {
    GOSZ_DEVICE Descriptor put_strip(u32& out, u32, Pairs& r, const Extent<kLayout>& tile, u32 s) const {
      clear_outside<kBias>(r, tile, s);
      const u32 count = warp_max(width_of(r)), flag_words = (count + 3) / 4, start = out;
      u32 flags = 0, signs = 0, lower = 0;  // Lane k has word k of the flags.
      out += 4 * flag_words;
      const auto put_row = [&](u32 number, u32 word) {
        u32 kept = ballot(word && number < count);
        kept |= kept >> 2, kept = (kept | kept >> 1) & zeros::kGroupLeaders;
        store_shared_if(kept & own_leader(), out + 4 * place_in_row(kept), word);
        out += 16 * __popc(kept);
        if (lane() == number / 4) flags += kept << number % 4;
      };
      if (count > 4) {
        GOSZ_UNROLL
        for (int j = 0; j < 8; j++) signs = select_bits(0x80808080, bytes_of_row(r, j, true), signs >> 1);
        signs = ~signs;
      }
      // Negation flips each bit that has a set bit below it.
      each_four_planes(r, count, [&](const u32(&planes)[4], u32 first) {
        if (first == 0) put_row(0, signs = count > 4 ? signs : planes[3]);
        GOSZ_UNROLL
        for (u32 p = 0; p < 4; p++) {
          if (p == 3 && count <= first + 4) break;
          put_row(first + p + 1, planes[p] ^ (signs & lower)), lower |= planes[p];
        }
      });
      store_shared_if(lane() < flag_words, start + 4 * lane(), flags);
      return Descriptor::of((out - start) / 4, 0, count);
    }
  };

  struct Decoder {
    GOSZ_DEVICE bool add_strip(Block& sums, const Strip& strip, Window<kWindowWords>& window, const Extent<kLayout>&,
                               Progress&, u32*) const {
      const u32 count = strip.tag(), flag_words = (count + 3) / 4;
      if (count > 32 || flag_words > strip.coder_words()) return false;
      const u32* flags = window.at(strip.at);
      const u32 groups = warp_sum(lane() < flag_words ? __popc(flags[lane()]) : 0);
      if (flag_words + 4 * groups != strip.coder_words()) return false;
      u32 at = window.shift + strip.at + flag_words, lower = 0;
      const auto get_row = [&](u32 number) {
        const u32 kept = number < count ? flags[number / 4] >> number % 4 & zeros::kGroupLeaders : 0;
        const u32 word = window.words[kept & own_leader() ? at + place_in_row(kept) : 0];
        at += 4 * __popc(kept);
        return word;
      };
      const u32 signs = get_row(0);
      add_planes(sums, count, strip.is_along_x, [&](u32 p) {
        const u32 magnitudes = get_row(p + 1), plane = magnitudes ^ (signs & lower);
        lower |= magnitudes;
        return p + 1 < count ? plane : signs;
      });
      return true;
    }
  };
};

}  // namespace gosz::fast
