// A strip's residuals between the fast path's reading of their codes and their use, and the outliers among them.
#pragma once

#include "stage/lorenzo/signs.cuh"
#include "stage/scan/scan.cuh"
#include "stage/strips/fast.cuh"

namespace gosz::fast::huffman {

// The residuals in shared memory, at 16 bits each.
struct Waiting {
  static constexpr u32 kWords = 32 * kBlockPairs;
  u32* words;

  // Moves the groups of 16 bytes within each 128, so that neither the eight lanes that write a chunk each nor eight
  // that read a block each meet in a bank.
  static GOSZ_DEVICE u32 scatter(u32 byte) { return byte ^ (byte >> 3 & 0x70) ^ (byte >> 6 & 0x10); }

  GOSZ_DEVICE u8* bytes() const { return reinterpret_cast<u8*>(words); }
  GOSZ_DEVICE short& residual(u32 place) const { return *reinterpret_cast<short*>(bytes() + scatter(2 * place)); }

  // An even row of a block, and the next.
  GOSZ_DEVICE Quad& rows(u32 block, u32 row) const {
    return *reinterpret_cast<Quad*>(bytes() + (scatter(2 * kBlockLen * block) ^ 8 * row));
  }

  GOSZ_DEVICE void fetch(Pairs& block) const {
    GOSZ_UNROLL
    for (int j = 0; j < 8; j += 2) unpack(block + 2 * j, Quad(rows(lane(), j)));
  }
};

// The outliers of the lane's block. The whole warp must make each call.
template <Layout kLayout>
class BlockOutliers {
  // With more in a block, one pass over all its places is quicker than a loop over them.
  static constexpr u32 kMostPatched = 10;

  const u32* list;
  u32 size;        // in bytes
  u32 places = 0;  // which hold escapes
  u32 end;         // counts the outliers up to the block's last

  GOSZ_DEVICE int outlier(u32 k) const {
    return int(list[k * size / 4] << (32 - 8 * size * (k + 1)) % 32) >> (32 - 8 * size);
  }

 public:
  GOSZ_DEVICE BlockOutliers(const u32* list, u32 size, const Pairs& pairs) : list(list), size(size) {
    const auto marks = [&](int j) {  // Only an escape has a high byte of 2.
      const u32 high = permute(pairs[2 * j], pairs[2 * j + 1], 0x7531);
      return high >> 1 & ~(high >> 2) & 0x01010101;
    };
    GOSZ_UNROLL
    for (int j = 6; j >= 0; j -= 2) {
      places =
          add_byte_products<u32>(marks(j), 0x08040201, add_byte_products<u32>(marks(j + 1), 0x80402010, places << 8));
    }
    end = scan::warp_inclusive(__popc(places));
  }

  // In the last lane, the length of the list.
  GOSZ_DEVICE u32 words() const { return (end * size + 3) / 4; }

  // Puts them in their places. Returns whether all the warp's are few enough and small enough for that.
  GOSZ_DEVICE bool patch(const Waiting& waiting) const {
    if (any_lane(size == 4 || __popc(places) > kMostPatched)) return false;
    u32 largest = 0;
    GOSZ_NO_UNROLL
    for (u32 left = places, k = end; left;) {
      const u32 place = highest_bit(left);
      const int x = outlier(--k);
      waiting.residual(kBlockLen * lane() + place) = short(x);
      largest = max(largest, u32(x ^ x >> 31)), left ^= 1 << place;
    }
    __syncwarp();
    return !any_lane(largest >= Signs<kLayout>::kLargest);
  }

  // Undoes the block's skew and adds it to `sums`, with outliers of any number and size.
  GOSZ_DEVICE void add_block(Block& sums, const Waiting& waiting, bool is_along_x) const {
    int r[kBlockLen];
    u32 k = end - __popc(places), left = 0;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      u32 flipped = reinterpret_cast<const short*>(&waiting.rows(lane(), i / 8 * 2))[i % 8];
      if (places >> i & 1) flipped = outlier(k++);
      r[i] = Signs<kLayout>::earlier_sum(r, i) < 0 ? -flipped : flipped;
      left = r[i] + (is_along_x && i % 4 ? left : 0);
      sums[i] += left;
    }
  }
};

}  // namespace gosz::fast::huffman
