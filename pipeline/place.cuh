// Where a tile and its strips lie in a payload, for tiled and closed-loop payloads alike.
// The twin of internal/frame/payload.
#pragma once

#include "stage/scan/scan.cuh"
#include "stage/strips/coder.cuh"

namespace gosz {

enum Form : u32 { kCoded, kUniform, kPlain };

// An entry of the index: where a tile starts, in words after the index, and how it is stored.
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

// A tile's directory of its strips. The whole warp must make each call.
class Directory {
  u32 stored;  // the first eight lanes hold a word each of the stored form, and the others zero

  // Swaps nibble j of word i with nibble i of word j, which turns descriptors into their stored form and back.
  static GOSZ_DEVICE u32 transpose(u32 x) {
    x = permute(x, from_partner(x, 4), lane() & 4 ? 0x3276 : 0x5410);
    x = permute(x, from_partner(x, 2), lane() & 2 ? 0x3715 : 0x6240);
    const u32 other = from_partner(x, 1);
    return lane() & 1 ? select_bits(0xf0f0f0f0, x, other >> 4) : select_bits(0x0f0f0f0f, x, other << 4);
  }

 public:
  Descriptor listed;  // likewise
  u32 nibbles;  // a bit for each stored word that is not zero

  GOSZ_DEVICE explicit Directory(Descriptor listed)
      : stored(transpose(listed.bits)), listed(listed), nibbles(ballot(stored)) {}

  // Gathers each warp's descriptor. The whole thread block must call it. It holds a barrier.
  static GOSZ_DEVICE Directory of_warps(Descriptor own, u32 (&shared)[kWarps]) {
    if (lane() == 0) shared[warp()] = own.bits;
    __syncthreads();
    return Directory(Descriptor{lane() < kWarps ? shared[lane()] : 0});
  }

  // Reads a directory, of which word(i) gives stored word i.
  template <class Word>
  GOSZ_DEVICE Directory(u32 nibbles, Word word)
      : stored(nibbles >> lane() & 1 ? word(__popc(nibbles & lanes_below())) : 0),
        listed{transpose(stored)},
        nibbles(nibbles) {}

  // Reads the directory at src.
  GOSZ_DEVICE Directory(const u32* src, u32 nibbles)
      : Directory(nibbles, [src](u32 i) { return load_constant(src + i); }) {}

  GOSZ_DEVICE void put(u32* dst) const {
    if (stored) dst[__popc(nibbles & lanes_below())] = stored;
  }

  // As put, by the first warp of those that call it.
  GOSZ_DEVICE void write(u32* dst) const {
    if (warp() == 0) put(dst);
  }

  // The words of the directory and all the strips.
  GOSZ_DEVICE u32 words() const { return __popc(nibbles) + warp_sum(listed.words()); }

  // Where a strip starts, in words from the directory's start.
  GOSZ_DEVICE u32 start_of(u32 strip) const { return __popc(nibbles) + warp_sum(lane() < strip ? listed.words() : 0); }

  // The warp's own strip.
  GOSZ_DEVICE Descriptor own() const { return {from_lane(listed.bits, warp())}; }
  GOSZ_DEVICE u32 own_start() const { return start_of(warp()); }

  // Where the strip starts that the lane lists. In the later lanes, it is where the last strip ends.
  GOSZ_DEVICE u32 listed_start() const {
    return __popc(nibbles) + scan::warp_inclusive(listed.words()) - listed.words();
  }
};

// Writes a tile's words, and finds their place in the output. That waits for the slowest tile before this one, so words
// that fit the spool are written there meanwhile. It returns those, for the caller to copy after a barrier, and
// otherwise null. The whole thread block must call it.
//
// After place() and a barrier, destination() must be where the words go, or null if there is no room.
template <class Place, class Destination, class Write>
GOSZ_DEVICE u32* write_and_place(Spool spool, u32 words, Place place, Destination destination, Write write) {
  const bool is_spooled = spool.size && words <= spool.size;
  u32* dst = spool.words;
  if (!is_spooled) {
    place();
    __syncthreads();
    if (!(dst = destination())) return nullptr;
  }
  write(dst);
  if (!is_spooled) return nullptr;
  place();
  return spool.words;
}

// What a fitted coder keeps in device memory for the pipeline: the table that a payload stores ahead of its tiles.
struct StoredTable {
  static constexpr u32 kDamaged = 3;
  u32 state;  // kDamaged if the table that was last loaded is not well formed, and otherwise the coder's own
  u32 words;
  u32 stored[1];
};

}  // namespace gosz
