// What the fast path asks of a coder. It is a template on the element type and the layout, with the members of
// CoderDefaults and two more:
//
//   struct Encoder : EncoderDefaults {  // one in shared memory for each thread block
//     // With kHasTable only. The whole thread block calls it once, before a barrier.
//     void load(void* stored_table);
//
//     // A warp calls it, with a block of residuals in each lane; those outside the array mean nothing. It writes at
//     // the shared address `out`, moves that on, and returns the strip's words and tag. kStripRoom words always fit,
//     // and more do as far as `end`; else it leaves `out` as it is. If it cannot tell a strip's size, it returns
//     // Descriptor::kRefused.
//     Descriptor put_strip(u32& out, u32 end, Pairs& residuals, const Extent&, u32 strip) const;
//   };
//
//   struct Decoder {  // likewise
//     bool load(void* stored_table);  // false if it is damaged
//
//     // A warp calls it for each strip of a tile in turn, with as much of the strip in the window as fits. It adds
//     // each lane's block of residuals to `sums`, and returns whether the strip is well formed. The warp has
//     // kScratchWords of shared memory at `scratch`.
//     bool add_strip(Block& sums, const Strip&, Window<kWindowWords>&, const Extent&, Progress&, u32* scratch) const;
//   };
#pragma once

#include "codec/trailer.cuh"
#include "gpu/shared.cuh"
#include "stage/strips/coder.cuh"
#include "stage/tile/slots.cuh"

namespace gosz::fast {

struct CoderDefaults {
  static constexpr bool kHasTable = false;  // whether a table lies between the index and the tiles
  static constexpr u32 kExtraBias = 0;      // what the encoder wants added to each residual, besides half of kBias

  static constexpr bool kSparesRegisters = true;  // whether the encoder leaves 32 for values of the next tile
  static constexpr u32 kDecoderWarps = 20;   // on a multiprocessor
  static constexpr u32 kWindowWords = 1280;  // of the frame, which a warp of the decoder holds
  static constexpr u32 kScratchWords = 0;    // for a warp of the decoder
  static constexpr u32 kSpareWords = 0;      // the first words of the scratch, which it does not need between strips

  struct Progress {};  // what a warp's decoder remembers within a tile; it starts as zeros
};

struct EncoderDefaults {
  // Whether residuals of zero take no words, so that a flat tile is uniform.
  GOSZ_DEVICE bool are_zeros_free() const { return true; }
};

// The 16 planes of each block, and a few words that say which are there.
constexpr u32 kStripRoom = 6 + 32 * kBlockPairs;

// What a coder is told of the strip that it is to read.
struct Strip : Descriptor {
  u32 number;
  u32 at;             // in words from the tile's first
  Descriptor listed;  // of strip number `lane`, or zero
  bool is_along_x;    // whether to sum each row of four residuals
};

// Brings a tile's words into shared memory, all at once if they fit, and hashes each word once.
template <u32 kWords>
struct Window {
  // The first word is zero, and both ends have room for the rest of an aligned copy.
  static constexpr u32 kRoom = 4 + kWords + 4;

  u32* words;
  const u32* source;
  u32 place, size;  // of the tile in the frame
  u32 end = 0;      // the words up to here have been hashed, and the window ends here
  int shift = 0;    // word i of the tile is words[i + shift]
  u32 sum = 0;      // of the lane's hashes

  GOSZ_DEVICE const u32* at(u32 i) const { return words + int(shift + i); }

  // The whole warp must call it, with a word that is not past `end`.
  GOSZ_DEVICE void move_to(u32 first) {
    const u32 skew = u32(u64(source + first)) / 4 % 4, count = min(size - first, kWords);
    __syncwarp();
    GOSZ_NO_UNROLL
    for (u32 i = 4 * lane(); i < skew + count; i += 4 * 32) start_copy(words + 4 + i, source + first - skew + i);
    finish_copies();
    __syncwarp();
    shift = 4 + skew - first;
    const u32* from = at(end + lane());
    u32 placed = (place + end + lane()) * trailer::kPlaceFactor;
    GOSZ_NO_UNROLL
    for (int left = first + count - end; left > 0; left -= 128, from += 128, placed += 128 * trailer::kPlaceFactor) {
      GOSZ_UNROLL
      for (int k = 0; k < 128; k += 32) {
        sum += trailer::hash_placed(int(k + lane()) < left ? from[k] + placed + k * trailer::kPlaceFactor : 0);
      }
    }
    end = first + count;
  }

  // Hashes the words before `stop`.
  GOSZ_DEVICE void pass(u32 stop) {
    GOSZ_NO_UNROLL
    while (end < stop) move_to(end);
  }
};

}  // namespace gosz::fast
