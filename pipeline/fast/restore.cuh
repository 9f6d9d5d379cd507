// Turns a strip's quantization codes and exceptions into values, and stores them. The whole warp must make each call.
#pragma once

#include "codec/trailer.cuh"
#include "pipeline/fast/elements.cuh"
#include "stage/exceptions/exceptions.cuh"
#include "stage/strips/coder.cuh"
#include "stage/tile/fast.cuh"

namespace gosz::fast {

// The places of a block that have one exceptional value.
struct Mask {
  u32 places, bits;

  GOSZ_DEVICE void cover(Block& values) const {
    if (!any_lane(places)) return;
    __syncwarp();  // which keeps this a branch
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) values[i] = places >> i & 1 ? bits : values[i];
  }
};

template <class T, Layout kLayout>
class Restorer {
  using B = Bits<T>;
  using Tile = fast::Tile<T, kLayout>;
  using Batching = typename Tile::Batching;
  using Steps = Quantizer<T>;

  // Where a place waits in the stage. Neither the lanes that put their blocks nor those that store meet in a bank.
  static GOSZ_DEVICE constexpr u32 staged_at(Place p) { return 32 * p.block + 4 * (p.row ^ p.block % 8) + p.column; }

  GOSZ_DEVICE T clamp(T x) const { return least(greatest(x, range.low), range.high); }

  static __device__ __noinline__ B finish_apart(Restorer restorer, B bits) { return restorer.finish(bits); }

 public:
  // The shared memory through which a strip goes, if a lane's block is not what it should store.
  static constexpr u32 kStageWords = Batching::kIsOwnBlock ? 0 : 32 * kBlockLen;

  const u32* frame;
  const Limits* limits;
  T step;
  Range<T> range;

  GOSZ_DEVICE Restorer(const u32* frame, const Limits* limits)
      : frame(frame),
        limits(limits),
        step(Steps::step_for(frame::bound(frame))),
        range(trailer::payload_range<T>(frame)) {}

  GOSZ_DEVICE Restorer(const u32* frame, const Limits* limits, Elements<T>, const typename Elements<T>::DecoderTable&)
      : Restorer(frame, limits) {}

  // For a code as `store` takes it.
  GOSZ_DEVICE T value(u32 code, int origin = 0) const {
    return clamp((Steps::sum_of(code) - Steps::large_for(origin)) * step);
  }

  // For a value that is stored as it decodes.
  GOSZ_DEVICE B finish(B bits) const { return trailer::clamp_bits(bits, range, frame, limits); }

  // The same, for a loop that is unrolled.
  GOSZ_DEVICE B finish_by_call(B bits) const {
    const T x = bit_cast<T>(bits);
    return x < range.low || x > range.high ? finish_apart(*this, bits) : bits;
  }

  // The element for a value that is stored as it decodes, and an access that is full of it.
  GOSZ_DEVICE B element(B bits) const { return finish(bits); }
  GOSZ_DEVICE Quad repeated(B bits) const {
    const B only = element(bits);
    const u32 low = u32(only), high = u32(only >> 8 * (sizeof(T) - 4));
    return {{low, high, low, high}};
  }

  // The codes have Steps::shift_for(0) added. Only floats can have a mask, and only doubles an origin.
  template <class AnyTile>
  GOSZ_DEVICE void store(const AnyTile& tile, u32 s, Block& codes, Mask mask, int origin, u32* stage) const {
    // Floats take their codes' place at once, and doubles only after the stage.
    if constexpr (sizeof(T) == 4) {
      const T large = Steps::large_for(0);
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
      mask.cover(codes);
    } else if (origin) {
      __syncwarp();
      GOSZ_UNROLL
      for (u32& code : codes) code += Steps::shift_for(origin) - Steps::shift_for(0);
    }
    store_block(tile, s, codes, stage, [&](const Words<Batching::kAccessLen>& some) {
      if constexpr (sizeof(T) == 4) {
        return some;
      } else {
        const T both[2] = {value(some.w[0], origin), value(some.w[1], origin)};
        return pack(both);
      }
    });
  }

 protected:
  // Stores a strip from a word for each place of the lane's block. access_of gives an access from those of its places.
  template <class AnyTile, class AccessOf>
  static GOSZ_DEVICE void store_block(const AnyTile& tile, u32 s, const Block& codes, u32* stage, AccessOf access_of) {
    if constexpr (Batching::kIsOwnBlock) {
      tile.store(s, [&](Place, Place step) { return access_of(pack(codes + 4 * step.row)); });
    } else {
      __syncwarp();
      GOSZ_UNROLL
      for (u32 j = 0; j < 8; j++) *reinterpret_cast<Quad*>(stage + staged_at({lane(), j, 0})) = pack(codes + 4 * j);
      __syncwarp();
      tile.store(s, [&](Place first, Place step) {
        constexpr u32 kRowBits = 4 * 7;
        const u32 at = (staged_at(first) ^ (staged_at(step) & kRowBits)) + (staged_at(step) & ~kRowBits);
        const auto some = *reinterpret_cast<const Words<Batching::kAccessLen>*>(stage + at);
        return access_of(some);
      });
    }
  }
};

// Stores a plain tile. It is rare, and stands apart so that it costs the others no registers.
template <class E, Layout kLayout>
__device__ __noinline__ void store_plain(Elements<E> elements, Tile<E, kLayout> tile, const u32* words,
                                         Restorer<E, kLayout> restorer) {
  using T = Wide<E>;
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
      if (first + 32 * k < tile.size()) elements.set(tile.value(first + 32 * k), restorer.finish_by_call(batch[k]));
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
