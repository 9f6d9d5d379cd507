// The layout of a payload and of a plan's workspace. The twin of layout.go and device.go.
#pragma once

#include "codec/frame.cuh"
#include "stage/huffman/book.cuh"
#include "stage/lorenzo/lorenzo.cuh"
#include "stage/scan/scan.cuh"
#include "stage/strips/coder.cuh"

namespace gosz {

enum Form : u32 { kCoded, kUniform, kPlain };

struct Entry {
  static constexpr int kStartBits = 48;
  u64 bits;

  static GOSZ_DEVICE Entry of(u64 start, u32 choice, Form form) { return {start | u64(choice | form << 8) << kStartBits}; }
  GOSZ_DEVICE u64 start() const { return bits % (1ull << kStartBits); }
  GOSZ_DEVICE u32 choice() const { return u8(bits >> kStartBits); }
  GOSZ_DEVICE u32 form() const { return u32(bits >> (kStartBits + 8)); }
};

constexpr u32 kPreamble = 1 + kWarps;

struct Directory {
  static constexpr int kCoderBits = 11, kExceptionBits = 12;
  u32 bits;

  static GOSZ_DEVICE Directory of(u32 coder_words, u32 exception_words, u32 tag) {
    return {coder_words | exception_words << kCoderBits | tag << (kCoderBits + kExceptionBits)};
  }
  GOSZ_DEVICE u32 coder_words() const { return bits % (1 << kCoderBits); }
  GOSZ_DEVICE u32 exception_words() const { return (bits >> kCoderBits) % (1 << kExceptionBits); }
  GOSZ_DEVICE u32 words() const { return coder_words() + exception_words(); }
  GOSZ_DEVICE u32 tag() const { return bits >> (kCoderBits + kExceptionBits); }
};

struct Workspace {
  u32 header[96];
  scan::Slot slots[1];  // one for each tile
};

// The parameters of one call.
struct Call {
  void* array;
  u32* frame;
  u64 capacity;  // of the frame's buffer, in bytes
  Result* result;
  Workspace* workspace;
  u32 header_words, tiles;
  const Limits* limits;
  huffman::Tables* tables;  // null unless the recipe has a codebook
  Grid grid;

  GOSZ_DEVICE u32* entry(u32 tile) const { return frame + header_words + 2 * u64(tile); }
  // Where the index ends, in words.
  GOSZ_DEVICE u64 body() const { return header_words + 2 * u64(tiles + 1); }
};

struct Shared {
  Rows rows;
  lorenzo::Scratch prediction;
  u32 directory[kWarps];
  bool only_exceptions[kWarps];
  u64 start;
};

}  // namespace gosz
