// A frame's trailer: its fill values, its range and its checksum.
// The twin of trailer.go and range.go in internal/frame.
#pragma once

#include "codec/frame.cuh"

namespace gosz {
namespace trailer {

constexpr u32 kPlaceFactor = 0x9e3779b9;

// Takes a word plus its place times kPlaceFactor. Zero hashes to zero.
GOSZ_DEVICE u32 hash_placed(u32 x) {
  x = (x ^ x >> 16) * 0x85ebca6b;
  return (x ^ x >> 15) * 0xc2b2ae35;
}

GOSZ_DEVICE u32 hash_word(u32 word, u32 place) { return hash_placed(word + place * kPlaceFactor); }

// Returns the sum of the hashes of one thread's share of `count` words, from number `first` of a frame.
// The thread is number `thread` of `threads`.
template <u32 kBatch = 4>  // the loads that overlap
GOSZ_DEVICE u32 hash_words(const u32* frame, u64 first, u32 count, u32 thread, u32 threads) {
  const u32* words = frame + first + thread;
  u32 sum = 0, place = u32(first) + thread;
  GOSZ_NO_UNROLL
  for (int left = int(count - thread); left > 0; left -= kBatch * threads) {
    u32 batch[kBatch];
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) {
      // A word that is past the end gets the one value that hashes to zero.
      batch[k] = int(k * threads) < left ? words[k * threads] : -(place + k * threads) * kPlaceFactor;
    }
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) sum += hash_word(batch[k], place + k * threads);
    words += kBatch * threads, place += kBatch * threads;
  }
  return sum;
}

// Some words of a frame that are in the frame inside it, and that the kernels of that one have hashed in passing.
struct Hashed {
  u64 first, end;  // the latter is zero if there are none
  u32 sum;
};

// What the blocks of a call gather for the trailer. But for `hashed`, it is all zeros between calls.
//
// One word holds both the checksum and how many have added to it. So a warp can tell when it is whole, and the call
// needs no second kernel.
struct Seal {
  u64 sum_and_count;
  Hashed hashed;
  u64 ends[2];  // the ordered bits of −low and of high, so that both only grow
  u64 padding[2];

  // Takes the range of a warp, which the whole warp must hold. Few ranges widen what is there, so it looks first.
  // It returns true in a lane that did widen it, which must fence if the warp goes on to add a sum.
  template <class T>
  GOSZ_DEVICE bool add_range(const Range<T>& range) {
    if (lane() >= 2 || range.is_empty()) return false;
    const u64 end = ordered(double(lane() ? range.high : -range.low));
    if (end <= ends[lane()]) return false;
    atomicMax(&ends[lane()], end);
    return true;
  }

  // It does not wait. The whole warp must call it, and counts as so many.
  GOSZ_DEVICE void add_sum(u32 sum, u32 count = 1) {
    sum = warp_sum(sum);
    if (lane() == 0) atomicAdd(&sum_and_count, u64(sum) << 32 | count);
  }

  // Waits for so many warps to add their sums, and returns the total. One whole warp of the thread block with the last
  // ticket must call it. The others have started by then, and none of them waits on this one.
  GOSZ_DEVICE u32 take_sum(u32 warps) {
    u64 word;
    while (u32(word = from_lane(load_signal(&sum_and_count), 0)) != warps) __nanosleep(100);
    if (lane() == 0) store_signal(&sum_and_count, 0);
    return u32(word >> 32);
  }

  // For warps that may end in any order. So many must call it; in the last it returns true, with the total in `sum`.
  GOSZ_DEVICE bool add_last_sum(u32& sum, u32 warps) {
    const u64 own = u64(warp_sum(sum)) << 32 | 1;
    const u64 all = from_lane(lane() == 0 ? atomicAdd(&sum_and_count, own) + own : 0, 0);
    if (u32(all) != warps) return false;
    if (lane() == 0) store_signal(&sum_and_count, 0);
    sum = u32(all >> 32);
    return true;
  }

  // As add_last_sum, for whole thread blocks of up to 32 warps. It returns true in one warp. It holds a barrier.
  GOSZ_DEVICE bool add_last_block_sum(u32& sum, u32 blocks) {
    __shared__ u32 sums[32];
    sum = warp_sum(sum);
    if (lane() == 0) sums[warp()] = sum;
    __syncthreads();
    if (warp()) return false;
    sum = lane() < blockDim.x / 32 ? sums[lane()] : 0;
    return add_last_sum(sum, blocks);
  }

  // Returns the range, once all have added to it: in earlier kernels, unless `is_recent`. The whole warp must call it.
  GOSZ_DEVICE Range<double> take_range(bool is_recent) {
    if (is_recent) __threadfence();
    const u64 bits = lane() < 2 ? load_signal(&ends[lane()]) : 0;
    if (lane() < 2) store_signal(&ends[lane()], 0);
    const double end = bits ? unordered<double>(bits) : -INFINITY;
    return {-from_lane(end, 0), from_lane(end, 1)};
  }
};

// A job's seal follows its limits.
GOSZ_DEVICE Seal* seal_of(const Limits* limits) {
  return reinterpret_cast<Seal*>(u64(limits) + (sizeof(Limits) / 64 + 1) * 64);
}

GOSZ_DEVICE u32 words_for(const Limits* limits) {
  return frame::kTrailerWords + 2 * load_constant(&limits->fill_count);
}

// Adding zero drops the sign of a zero, which would depend on the order of the values.
GOSZ_DEVICE u64 bits_of(double number) { return bit_cast<u64>(number + 0.0); }

// Writes the trailer after a payload. `sum` is the warp's hashes of all the words before. The whole warp must call it.
// It reads nothing back, since a call ends with it and each trip to memory would add half a microsecond.
GOSZ_DEVICE void write(u32* frame, u64 payload_end, u32 sum, Range<double> range, const Limits* limits) {
  const u32 count = load_constant(&limits->fill_count), has_checksum = load_constant(&limits->checksum);
  const u32 flags_at = words_for(limits) - frame::kFlagsAt;
  u32 own = 0;
  GOSZ_NO_UNROLL
  for (u32 i = lane(); i <= flags_at; i += 32) {
    double number = i / 2 == count ? range.low : range.high;
    if (i / 2 < count) number = limits->values[limits->code_count + i / 2];
    const u32 half = u32(bits_of(number) >> i % 2 * 32);
    const u32 word = i < flags_at ? half : count | (has_checksum ? frame::kChecksumFlag : 0);
    own += hash_word(frame[payload_end + i] = word, u32(payload_end) + i);
  }
  sum += warp_sum(own);
  if (lane() == 0) frame[payload_end + flags_at + 1] = has_checksum ? sum : 0;
}

// The inverse of write: whether the checksum holds. The whole warp must call it.
GOSZ_DEVICE bool holds(const u32* frame, u32 unhashed, const frame::Parts& parts, u32 sum) {
  const u32 words = u32(parts.end - parts.payload_end) - 1;
  sum += warp_sum(hash_words(frame, 0, unhashed, lane(), 32) + hash_words(frame, parts.payload_end, words, lane(), 32));
  return sum == frame[parts.end - frame::kChecksumAt];
}

constexpr u32 kSumThreads = 256, kSumBatch = 16, kSumRun = kSumBatch * kSumThreads;

// Sums the hashes of a frame's words, from its shape up to `end`. The first `blocks` thread blocks of a grid must call
// it, with kSumThreads each. It returns true in the one warp that gets the total.
GOSZ_DEVICE bool sum_frame(u32& sum, Seal& seal, const u32* frame, u64 end, u32 blocks) {
  sum = 0;
  for (u64 first = frame::kShapeAt + u64(blockIdx.x) * kSumRun; first < end; first += u64(blocks) * kSumRun) {
    sum += hash_words<kSumBatch>(frame, first, u32(lesser<u64>(kSumRun, end - first)), threadIdx.x, kSumThreads);
  }
  return seal.add_last_block_sum(sum, blocks);
}

// Returns false in one warp if a frame fails its checksum. The first `blocks` thread blocks of a grid do the work.
GOSZ_DEVICE bool check(Seal& seal, const u32* frame, u64 capacity, u32 blocks) {
  if (blockIdx.x >= blocks) return true;
  const frame::Parts parts(frame, capacity);
  u32 sum;
  if (!parts.has_checksum() || !sum_frame(sum, seal, frame, parts.payload_end, blocks)) return true;
  return holds(frame, frame::kShapeAt, parts, sum);
}

// The range in a sound frame's trailer, or else one that holds every number.
template <class T>
GOSZ_DEVICE Range<T> range_of(const u32* frame) {
  if (frame::version(frame) > 1) {
    const u32* end = frame + frame::size(frame) / 4;
    const double low = bit_cast<double>(load_pair(end - frame::kLowAt));
    const double high = bit_cast<double>(load_pair(end - frame::kHighAt));
    if (low <= high) return {T(low), T(high)};
  }
  return Range<T>::all();
}

// As range_of, for what the payload decodes to. That is not the values under a log transform.
template <class T>
GOSZ_DEVICE Range<T> payload_range(const u32* frame) {
  return frame::has_log_transform(frame) ? Range<T>::all() : range_of<T>(frame);
}

// The fill values of the payload of a frame that lies within its buffer. The plan's limits have the codes.
GOSZ_DEVICE Fills fills_of(const u32* frame, const Limits* limits) {
  const u32* end = frame + frame::size(frame) / 4;
  const bool has_trailer = frame::version(frame) > 1;
  const u32 codes = has_trailer ? load_constant(&limits->code_count) : 0;
  const u32 stated = has_trailer ? load_constant(end - frame::kFlagsAt) & frame::kCountMask : 0;
  const u32 others = u32(lesser<u64>(stated, (end - frame - frame::kTrailerWords) / 2));
  return {limits->values, end - frame::kTrailerWords - 2 * others, codes, codes + others};
}

// Clamps a value that may be anything. A value that a code gave cannot be a fill value, and needs only the range.
template <class T>
GOSZ_DEVICE T clamp(T x, const Range<T>& range, const u32* frame, const Limits* limits) {
  if (!(x < range.low || x > range.high)) return x;
  // A lossy value lies within the bound of the range. What lies further out was stored exactly.
  const double reach = 2 * frame::bound(frame);
  const Range<T> near = {T(range.low - reach), T(range.high + reach)};
  if (!near.holds(finite_or_nan(x)) || fills_of(frame, limits).has(x)) return x;
  return x < range.low ? range.low : range.high;
}

// Likewise for the bits of a value that is stored as it decodes. A NaN keeps them.
template <class T, class B>
GOSZ_DEVICE B clamp_bits(B bits, const Range<T>& range, const u32* frame, const Limits* limits) {
  const T x = bit_cast<T>(bits);
  return x < range.low || x > range.high ? bit_cast<B>(clamp(x, range, frame, limits)) : bits;
}

}  // namespace trailer
}  // namespace gosz
