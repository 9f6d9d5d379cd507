// A frame's header and a call's result, as kernels see them. The twin of frame.go and job.go.
#pragma once

#include "gpu/intrinsics.cuh"

namespace gosz {

enum Status : u64 { kOk, kCorrupt, kShortBuffer, kMismatch, kBadStage };

struct Result {
  u64 size;
  u64 status;
};

constexpr int kMaxFills = 8, kMaxHeaderWords = 112;

// What an encoder must respect.
struct Limits {
  double bound;  // absolute
  u64 fill_count;
  double fills[kMaxFills];
};

// A frame is aligned to four bytes only, so its 64-bit fields move in halves.
GOSZ_DEVICE u64 load_pair(const u32* p) { return load_constant(p) | u64(load_constant(p + 1)) << 32; }

GOSZ_DEVICE void store_pair(u32* p, u64 x) {
  p[0] = u32(x);
  p[1] = u32(x >> 32);
}

namespace frame {

// Positions in the header, in words.
constexpr u32 kSizeAt = 2, kBoundAt = 4, kShapeAt = 6;

GOSZ_DEVICE u64 size(const u32* frame) { return load_pair(frame + kSizeAt); }
GOSZ_DEVICE double bound(const u32* frame) { return bit_cast<double>(load_pair(frame + kBoundAt)); }

// Whether a word of the header is the same in all of a plan's frames.
GOSZ_DEVICE bool is_fixed(u32 word) { return word < kSizeAt || word >= kShapeAt; }

// Copies the plan's header to the frame, with this frame's size and bound. The whole warp must call it.
GOSZ_DEVICE void write_header(u32* frame, const u32* header, u32 words, u64 size, double bound) {
  for (u32 i = lane(); i < words; i += 32) {
    if (is_fixed(i)) frame[i] = header[i];
  }
  if (lane() == 0) {
    store_pair(frame + kSizeAt, size);
    store_pair(frame + kBoundAt, bit_cast<u64>(bound));
  }
}

// Compares the header of a frame that has `capacity` bytes with the plan's. The whole warp must call it.
GOSZ_DEVICE Status check_header(const u32* frame, u64 capacity, const u32* header, u32 words) {
  if (capacity < 4 * kShapeAt || frame[0] != header[0]) return kCorrupt;
  bool differs = false;
  for (u32 i = lane(); i < words && i < capacity / 4; i += 32) differs |= is_fixed(i) && frame[i] != header[i];
  if (any_lane(differs)) return kMismatch;
  const double b = bound(frame);
  return capacity >= 4 * words && size(frame) <= capacity && b >= 0 && b - b == 0 ? kOk : kCorrupt;
}

// Sets a decoder's status if the warp's part was not well formed, or if the header is wrong. Every warp must call it.
GOSZ_DEVICE void report(Result* result, bool ok, const u32* frame, u64 capacity, const u32* header, u32 words) {
  if (ok && (blockIdx.x || warp())) return;
  // A header that is not the plan's explains any other fault, so every warp that fails reports the same status.
  const Status status = check_header(frame, capacity, header, words);
  if (lane() == 0 && (status != kOk || !ok)) result->status = status == kOk ? kCorrupt : status;
}

}  // namespace frame
}  // namespace gosz
