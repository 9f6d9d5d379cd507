// Turns a strip's quantization codes and exceptions into values, and stores them. The whole warp must make each call.
#pragma once

#include "codec/trailer.cuh"
#include "stage/exceptions/exceptions.cuh"
#include "stage/strips/coder.cuh"
#include "stage/tile/fast.cuh"

namespace gosz::fast {

// The places of a block that have one exceptional value.
struct Mask {
  u32 places, bits;
};

template <class T, Layout kLayout>
class Restorer {
  using B = Bits<T>;
  using Tile = fast::Tile<T, kLayout>;
  using Batching = typename Tile::Batching;
  using Steps = Quantizer<T>;

  T step;

  // Where a place waits in the stage. Neither the lanes that put their blocks nor those that store meet in a bank.
  static GOSZ_DEVICE constexpr u32 staged_at(Place p) { return 32 * p.block + 4 * (p.row ^ p.block % 8) + p.column; }

  GOSZ_DEVICE T clamp(T x) const { return least(greatest(x, range.low), range.high); }

  static __device__ __noinline__ B finish_apart(Restorer restorer, B bits) { return restorer.finish(bits); }

 public:
  // The shared memory through which a strip goes, if a lane's block is not what it should store.
  static constexpr u32 kStageWords = Batching::kIsOwnBlock ? 0 : 32 * kBlockLen;

  const u32* frame;
  const Limits* limits;
  Range<T> range;

  GOSZ_DEVICE Restorer(const u32* frame, const Limits* limits)
      : step(Steps::step_for(frame::bound(frame))),
        frame(frame),
        limits(limits),
        range(trailer::payload_range<T>(frame)) {}

  // For a value that is stored as it decodes.
  GOSZ_DEVICE B finish(B bits) const { return trailer::clamp_bits(bits, range, frame, limits); }

  // The same, for a loop that is unrolled.
  GOSZ_DEVICE B finish_by_call(B bits) const {
    const T x = bit_cast<T>(bits);
    return x < range.low || x > range.high ? finish_apart(*this, bits) : bits;
  }

  // The codes have Steps::shift_for(0) added. Only floats can have a mask, and only doubles an origin.
  GOSZ_DEVICE void store(const Tile& tile, u32 s, Block& codes, Mask mask, int origin, u32* stage) const {
    const T large = Steps::large_for(origin);
    // Floats take their codes' place at once, and doubles only after the stage.
    if constexpr (sizeof(T) == 4) {
      // The product is exact unless it overflows, so one fused operation rounds as two would.
      T offset = -large * step;
      if (any_lane(offset == -INFINITY)) {
        __syncwarp();  // which keeps this a branch
        GOSZ_UNROLL
        for (u32& code : codes) code = bit_cast<u32>(Steps::sum_of(code) - large);
        offset = 0;
      }
      GOSZ_UNROLL
      for (u32& code : codes) code = bit_cast<u32>(clamp(fma(Steps::sum_of(code), step, offset)));
      if (any_lane(mask.places)) {
        __syncwarp();
        GOSZ_UNROLL
        for (int i = 0; i < kBlockLen; i++) codes[i] = mask.places >> i & 1 ? mask.bits : codes[i];
      }
    } else if (origin) {
      __syncwarp();
      GOSZ_UNROLL
      for (u32& code : codes) code += Steps::shift_for(origin) - Steps::shift_for(0);
    }
    if constexpr (Batching::kIsOwnBlock) {
      tile.store(s, [&](Place, Place step) { return pack(codes + 4 * step.row); });
    } else {
      __syncwarp();
      GOSZ_UNROLL
      for (u32 j = 0; j < 8; j++) *reinterpret_cast<Quad*>(stage + staged_at({lane(), j, 0})) = pack(codes + 4 * j);
      __syncwarp();
      tile.store(s, [&](Place first, Place step) {
        constexpr u32 kRowBits = 4 * 7;
        const u32 at = (staged_at(first) ^ (staged_at(step) & kRowBits)) + (staged_at(step) & ~kRowBits);
        const auto some = *reinterpret_cast<const Words<Batching::kAccessLen>*>(stage + at);
        if constexpr (sizeof(T) == 4) {
          return some;
        } else {
          const auto value = [&](u32 code) { return clamp((Steps::sum_of(code) - large) * this->step); };
          const T both[2] = {value(some.w[0]), value(some.w[1])};
          return pack(both);
        }
      });
    }
  }
};

// Stores a plain tile. It is rare, and stands apart so that it costs the others no registers.
template <class T, Layout kLayout>
__device__ __noinline__ void store_plain(Tile<T, kLayout> tile, const u32* words, Restorer<T, kLayout> restorer) {
  using B = Bits<T>;
  constexpr u32 kBatch = 8;  // the loads that overlap
  GOSZ_NO_UNROLL
  for (u32 first = lane(); first < tile.size(); first += 32 * kBatch) {
    B batch[kBatch];
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) {
      batch[k] = exceptions::get_value<B>(words + min(first + 32 * k, tile.size() - 1) * sizeof(T) / 4);
    }
    GOSZ_UNROLL
    for (u32 k = 0; k < kBatch; k++) {
      if (first + 32 * k < tile.size()) *tile.value(first + 32 * k) = bit_cast<T>(restorer.finish_by_call(batch[k]));
    }
  }
}

// Applies a section of exceptions to a strip that has been stored, and returns whether it is well formed.
template <class T, Layout kLayout>
__device__ __noinline__ bool patch_strip(Tile<T, kLayout> tile, u32 s, const u32* section, u32 words,
                                         Restorer<T, kLayout> restorer) {
  using B = Bits<T>;
  constexpr u32 kAccessLen = Batching<T, kLayout>::kAccessLen, kAllOfAccess = (1 << kAccessLen) - 1;
  const u32 valid = tile.valid(s);
  T* const block = tile.at(s, {lane(), 0, 0});
  const auto quad_at = [&](u32 i) { return tile.below(block + i % 4, i / 4); };
  B values[kBlockLen] = {};
  u32 changed = 0, missed = 0;
  __syncwarp();
  if (Quantizer<T>::is_nudged(exceptions::note(section, words))) {
    GOSZ_UNROLL
    for (u32 i = 0; i < kBlockLen; i += kAccessLen) {
      if (valid >> i & 1) unpack(values + i, *quad_at(i));
    }
    Quantizer<T>::nudge_fills(values, trailer::fills_of(restorer.frame, restorer.limits), restorer.range);
    changed = valid;
  }
  const bool ok =
      exceptions::patch(values, missed, section, words, valid, [&](B bits) { return restorer.finish_by_call(bits); });
  changed |= missed;
  GOSZ_UNROLL
  for (u32 i = 0; i < kBlockLen; i += kAccessLen) {
    const u32 some = changed >> i & kAllOfAccess;
    store_output_if(some == kAllOfAccess, quad_at(i), pack(values + i));
    GOSZ_UNROLL
    for (u32 c = 0; c < kAccessLen; c++) {
      store_output_if(some != kAllOfAccess && some >> c & 1, reinterpret_cast<T*>(quad_at(i)) + c,
                      bit_cast<T>(values[i + c]));
    }
  }
  return ok;
}

}  // namespace gosz::fast
