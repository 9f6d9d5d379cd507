// How a strip's stream of bits is cut into chunks, which decode side by side. coder.go gives the reasons.
#pragma once

#include "stage/huffman/book.cuh"
#include "stage/radius/radius.cuh"

namespace gosz {
namespace huffman {

constexpr u32 kChunkBlocks = 4, kChunks = 32 / kChunkBlocks, kChunkValues = 32;
constexpr u32 kMergesAt = radius::kTagBits + 4, kMaxSizeWidth = 12;
// Of a strip, without its outliers.
constexpr u32 kMaxWords = ((kChunks - 1) * kMaxSizeWidth + 32 * kBlockLen * kMaxLength + 31) / 32;

// The chunks that a strip's tag describes. Without kMayRun, none are merged.
template <bool kMayRun>
struct Chunks {
  u32 merges, width;

  GOSZ_DEVICE explicit Chunks(u32 tag)
      : merges(kMayRun ? (tag >> kMergesAt) % 4 : 0), width(tag % (1 << kMergesAt) >> radius::kTagBits) {}
  GOSZ_DEVICE u32 blocks() const { return kChunkBlocks << merges; }
  GOSZ_DEVICE u32 last() const { return (kChunks >> merges) - 1; }
  GOSZ_DEVICE u32 header_bits() const { return last() * width; }

  // These are for a warp whose lanes each hold a block. A chunk's last lane holds its size.
  GOSZ_DEVICE u32 size_at() const { return (lane() / kChunkBlocks >> merges) * width; }
  GOSZ_DEVICE bool is_last() const { return !(~lane() & (blocks() - 1)); }
  GOSZ_DEVICE bool has_size() const { return is_last() && lane() < 31; }
};

// What the sizes of a strip's chunks are stored above.
GOSZ_DEVICE u32 size_base(bool has_runs, u32 words, u32 width) {
  if (has_runs || width == kMaxSizeWidth) return 0;
  return greater(int(kChunkBlocks * (words - 32) - width - 2 - (1 << width) / 2), 0);
}

// For a strip with runs. Each lane gives the places of its block that are not zero.
GOSZ_DEVICE u32 merges_for(u32 nonzero) {
  return 3 - lesser(3u, bit_length((warp_sum(__popc(nonzero)) - 1) / kChunkValues));
}

}  // namespace huffman
}  // namespace gosz
