// The layout of a payload and of a plan's workspace. The twin of layout.go and device.go.
#pragma once

#include "codec/trailer.cuh"
#include "stage/huffman/book.cuh"
#include "stage/lorenzo/lorenzo.cuh"
#include "stage/scan/scan.cuh"
#include "stage/strips/coder.cuh"

namespace gosz {

enum Form : u32 { kCoded, kUniform, kPlain };

struct Entry {
  static constexpr int kStartBits = 48, kChoiceBits = 6, kFormBits = 2;
  u64 bits;

  static GOSZ_DEVICE Entry of(u64 start, Form form, u32 choice, u32 nibbles) {
    return {start | u64(choice | form << kChoiceBits | nibbles << (kChoiceBits + kFormBits)) << kStartBits};
  }
  GOSZ_DEVICE u64 start() const { return bits % (1ull << kStartBits); }
  GOSZ_DEVICE u32 choice() const { return u32(bits >> kStartBits) % (1 << kChoiceBits); }
  GOSZ_DEVICE u32 form() const { return u32(bits >> (kStartBits + kChoiceBits)) % (1 << kFormBits); }
  GOSZ_DEVICE u32 nibbles() const { return u32(bits >> (kStartBits + kChoiceBits + kFormBits)); }
};

struct Listing {
  static constexpr int kCoderBits = 11, kTagBits = 9;
  u32 bits;

  static GOSZ_DEVICE Listing of(u32 coder_words, u32 exception_words, u32 tag) {
    return {coder_words | tag << kCoderBits | exception_words << (kCoderBits + kTagBits)};
  }
  GOSZ_DEVICE u32 coder_words() const { return bits % (1 << kCoderBits); }
  GOSZ_DEVICE u32 tag() const { return (bits >> kCoderBits) % (1 << kTagBits); }
  GOSZ_DEVICE u32 exception_words() const { return bits >> (kCoderBits + kTagBits); }
  GOSZ_DEVICE u32 words() const { return coder_words() + exception_words(); }
};

// The first eight lanes hold a word each, and the others zero. The whole warp must make each call.
namespace directory {

// Swaps nibble j of word i with nibble i of word j, which turns listings into their stored form and back.
GOSZ_DEVICE u32 transpose(u32 x) {
  x = permute(x, from_partner(x, 4), lane() & 4 ? 0x3276 : 0x5410);
  x = permute(x, from_partner(x, 2), lane() & 2 ? 0x3715 : 0x6240);
  const u32 other = from_partner(x, 1);
  return lane() & 1 ? select_bits(0xf0f0f0f0, x, other >> 4) : select_bits(0x0f0f0f0f, x, other << 4);
}

GOSZ_DEVICE Listing read(const u32* src, u32 nibbles) {
  return {transpose(nibbles >> lane() & 1 ? load_constant(src + __popc(nibbles & lanes_below())) : 0)};
}

}  // namespace directory

struct Workspace {
  u32 header[kMaxHeaderWords];
  scan::Slot slots[1];  // one for each tile
};

// The warps that hash a tile. More would finish sooner, but each adds its fixed cost to every tile.
#ifndef GOSZ_HASH_WARPS
#define GOSZ_HASH_WARPS 2
#endif
constexpr u32 kHashWarps = GOSZ_HASH_WARPS;

// The parameters of one call.
struct Call {
  void* array;
  u32* frame;
  u64 capacity;  // of the frame's buffer, in bytes
  Result* result;
  Workspace* workspace;
  scan::Slot* slots;
  trailer::Seal* seal;
  u32 header_words, tiles;
  const Limits* limits;
  huffman::Tables* tables;  // null unless the recipe has a codebook
  Grid grid;

  GOSZ_DEVICE u32* entry(u32 tile) const { return frame + header_words + 2 * u64(tile); }
  // Where the index ends, in words.
  GOSZ_DEVICE u64 body() const { return header_words + 2 * u64(tiles + 1); }

  // Adds the hashes of the block's entry and of its words, which start so far after the index. The first tile's words
  // include any codebook. kHashWarps warps must call it, or pass zero words if they cannot.
  GOSZ_DEVICE void hash_tile(u64 start, u32 words, bool with_entry) const {
    u32 sum = trailer::hash_words(frame, body() + start, words, threadIdx.x, 32 * kHashWarps);
    const u64 at = header_words + 2 * u64(blockIdx.x) + threadIdx.x;
    if (with_entry && threadIdx.x < 2) sum += trailer::hash_word(frame[at], u32(at));
    seal->add_sum(sum);
  }

  // Returns the sum of the hashes of the index and of all that follows it. The last block's first warp must call it.
  GOSZ_DEVICE u32 hash_of_payload(bool with_last_entry) const {
    const u32 last_entry = trailer::hash_words(frame, body() - 2, with_last_entry ? 2 : 0, lane(), 32);
    return seal->take_sum(kHashWarps * gridDim.x) + warp_sum(last_entry);
  }
};

struct Shared {
  Rows rows;
  lorenzo::Scratch prediction;
  u32 listings[kWarps];
  bool only_exceptions[kWarps];
  alignas(16) unsigned char ranges[kWarps][sizeof(Range<double>)];
  u64 start;
  u32 words, table_words;
  // An encoder's rare paths work out the tile and the quantizer again from these, so the common one holds no registers for them.
  u32 index;
  const Limits* limits;

  template <class T>
  GOSZ_DEVICE Range<T>& range(u32 strip) { return *reinterpret_cast<Range<T>*>(ranges[strip]); }
};

}  // namespace gosz
