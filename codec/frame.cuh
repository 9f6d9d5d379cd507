// A frame's header and a call's result, as kernels see them. The twin of header.go and kernels.go.
#pragma once

#include "codec/limits.cuh"

namespace gosz {

enum Status : u64 { kOk, kCorrupt, kShortBuffer, kMismatch, kBadStage, kNewerFormat };

struct Result {
  u64 size;
  u64 status;
};

constexpr int kMaxHeaderWords = 112;

namespace frame {

constexpr u32 kVersion = 3;

// Positions in the header, in words.
constexpr u32 kFormAt = 1, kSizeAt = 2, kBoundAt = 4, kShapeAt = 6;

// The fixed part of a trailer: its length, and positions that count back from the frame's end, in words.
constexpr u32 kTrailerWords = 6, kLowAt = 6, kHighAt = 4, kFlagsAt = 2, kChecksumAt = 1;
constexpr u32 kCountMask = 0xff, kChecksumFlag = 1 << 8, kCorrectionsFlag = 1 << 9, kPaddingMask = 3 << 10,
              kFlagBits = 12;

GOSZ_DEVICE u32 version(const u32* frame) { return u8(load_constant(frame + kFormAt)); }
GOSZ_DEVICE u64 size(const u32* frame) { return load_pair(frame + kSizeAt); }
GOSZ_DEVICE double bound(const u32* frame) { return bit_cast<double>(load_pair(frame + kBoundAt)); }

// Whether the payload holds numbers in place of values, for a point-wise bound.
GOSZ_DEVICE bool has_log_transform(const u32* frame) { return load_constant(frame + kFormAt) >> 20 & 15; }

// Where the parts of a frame end, once that is checked against its buffer. A frame of format 1 has no trailer.
struct Parts {
  u64 payload_end = 0, end = 0;  // in words from the frame's start; both are zero if the frame is not sound
  u32 flags = 0;

  GOSZ_DEVICE Parts(const u32* frame, u64 capacity) {
    if (capacity < 4 * kShapeAt) return;
    const u64 bytes = size(frame), words = bytes / 4;
    if (bytes > capacity || bytes % 4 || words < kShapeAt) return;
    if (version(frame) == 1) {
      payload_end = end = words;
      return;
    }
    const u32 stored = load_constant(frame + words - kFlagsAt), trailer = kTrailerWords + 2 * (stored & kCountMask);
    const bool has_checksum = stored & kChecksumFlag;
    if (stored >> kFlagBits || (stored & kCountMask) > kMaxFills || words < kShapeAt + trailer) return;
    // Without a checksum the field is zero, so that damage to the flag shows too.
    if (!has_checksum && load_constant(frame + words - kChecksumAt)) return;
    payload_end = words - trailer, end = words, flags = stored;
  }

  GOSZ_DEVICE bool has_trailer() const { return payload_end != end; }
  GOSZ_DEVICE bool has_checksum() const { return flags & kChecksumFlag; }
};

// Whether a word of the header is the same in all of a plan's frames.
GOSZ_DEVICE bool is_fixed(u32 word) { return word < kSizeAt || word >= kShapeAt; }

// Returns a word of the plan's header, with a frame's size and bound.
GOSZ_DEVICE u32 header_word(u32 i, const u32* header, u64 size, double bound) {
  const u32 fixed = load_constant(header + i);
  return is_fixed(i) ? fixed : u32((i < kBoundAt ? size : bit_cast<u64>(bound)) >> i % 2 * 32);
}

// The whole warp must call it.
GOSZ_DEVICE void write_header(u32* frame, const u32* header, u32 words, u64 size, double bound) {
  for (u32 i = lane(); i < words; i += 32) frame[i] = header_word(i, header, size, bound);
}

// Compares the header of a frame that has `capacity` bytes with the plan's. The whole warp must call it.
GOSZ_DEVICE Status check_header(const u32* frame, u64 capacity, const u32* header, u32 words) {
  if (capacity < 4 * kShapeAt || frame[0] != header[0] || version(frame) == 0) return kCorrupt;
  if (version(frame) > kVersion) return kNewerFormat;
  bool differs = false;
  for (u32 i = lane(); i < words && i < capacity / 4; i += 32) {
    // A plan decodes every version, which is the low byte of its word.
    differs |= is_fixed(i) && (frame[i] ^ header[i]) >> (i == kFormAt ? 8 : 0);
  }
  const Parts parts(frame, capacity);
  if (any_lane(differs) || parts.flags & kCorrectionsFlag) return kMismatch;
  const double b = bound(frame);
  // Kernels write whole words, so their frames have no padding.
  return parts.payload_end >= words && !(parts.flags & kPaddingMask) && b >= 0 && b - b == 0 ? kOk : kCorrupt;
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
