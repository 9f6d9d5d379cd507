// Kernels that run one stage of a chain alone. The twin of staged.go.
//
// A predictor has kLine, forward and inverse, as those in lorenzo.cuh do. A coder is a StripCoder.
#pragma once

#include "pipeline/encode.cuh"

namespace gosz {

// What the stages hand to one another. Its three arrays follow it in memory.
struct Staging {
  static constexpr u32 kRoom = 256, kSlotWords = 1 << Descriptor::kCoderBits, kNotCoded = ~0u;
  u64 slots_at, predictions_at, tiles;
  u32 fault;    // set by a stage whose results no tile can store
  u32 version;  // of the frame in hand

  GOSZ_DEVICE u32* at(u64 bytes) { return reinterpret_cast<u32*>(this) + bytes / 4; }
  GOSZ_DEVICE lorenzo::Prediction& prediction(u32 tile = blockIdx.x) {
    return reinterpret_cast<lorenzo::Prediction*>(at(predictions_at))[tile];
  }
  // A descriptor, and then the words of the warp's strip.
  GOSZ_DEVICE u32* slot(u32 tile = blockIdx.x) { return at(slots_at) + (u64(tile) * kWarps + warp()) * kSlotWords; }

  // The codes lie tile by tile and block by block. The whole warp must make each call, which uses its own part of the
  // rows.
  GOSZ_DEVICE void load(Block& block, u32 index, Rows& rows) {
    const Grid flat = {tiles * kTileLen};
    transfer::load(block, at(kRoom), Tile<true>(flat, index), rows);
    __syncwarp();
  }

  GOSZ_DEVICE void store(Block& block, Rows& rows) {
    const Grid flat = {tiles * kTileLen};
    transfer::store(at(kRoom), block, Tile<true>(flat, blockIdx.x), rows);
  }
};

// A predictor that leaves the codes as they are.
template <bool kIsLine>
struct Unchanged {
  static constexpr bool kLine = kIsLine;

  GOSZ_DEVICE lorenzo::Prediction forward(Block&, const Tile<kLine>&, Rows&, lorenzo::Scratch&) const { return {}; }
  GOSZ_DEVICE bool inverse(Block&, lorenzo::Prediction, const Tile<kLine>&, Rows&, lorenzo::Scratch&) const {
    return true;
  }
};

struct StageCall {
  Result* result;
  Staging* staging;
  Grid grid;
  bool is_line;

  template <class Predictor>
  GOSZ_DEVICE void predict_forward(const Predictor& predictor, Shared& shared) const {
    Block block;
    staging->load(block, blockIdx.x, shared.rows);
    const lorenzo::Prediction p =
        predictor.forward(block, Tile<Predictor::kLine>(grid, blockIdx.x), shared.rows, shared.prediction);
    if (threadIdx.x == 0) staging->prediction() = p;
    if (threadIdx.x == 0 && p.choice >> Entry::kChoiceBits) staging->fault = 1;
    __syncthreads();
    staging->store(block, shared.rows);
  }

  template <class Predictor>
  GOSZ_DEVICE void predict_inverse(const Predictor& predictor, Shared& shared) const {
    const lorenzo::Prediction p = staging->prediction();
    if (p.choice == Staging::kNotCoded) return;
    Block block;
    staging->load(block, blockIdx.x, shared.rows);
    if (predictor.inverse(block, p, Tile<Predictor::kLine>(grid, blockIdx.x), shared.rows, shared.prediction)) {
      staging->store(block, shared.rows);
    } else if (lane() == 0) {
      result->status = kCorrupt;
    }
  }

  // Loads a tile's residuals as a coder takes them, and returns the block's valid values. Last is the final part of
  // prediction.
  template <template <bool> class Last>
  GOSZ_DEVICE u32 residuals(Block& block, u32 index, Shared& shared) const {
    staging->load(block, index, shared.rows);
    const auto finish = [&](const auto& tile, const auto& last) {
      return predict_tile(block, tile, last, shared), tile.valid;
    };
    return is_line ? finish(Tile<true>(grid, index), Last<true>{}) : finish(Tile<false>(grid, index), Last<false>{});
  }

  template <template <bool> class Last, class Coder>
  GOSZ_DEVICE void code_forward(Coder coder, Shared& shared) const {
    coder.begin_encoding();
    Block block;
    const u32 valid = residuals<Last>(block, blockIdx.x, shared);
    coder.measure(block, valid, shared.rows);
    __syncthreads();
    const bool fits = coder.words < Staging::kSlotWords && coder.tag >> Descriptor::kTagBits == 0;
    if (lane() == 0) *staging->slot() = fits ? Descriptor::of(coder.words, 0, coder.tag).bits : 0;
    if (!fits) {
      staging->fault = 1;
      return;
    }
    coder.prepare(block, shared.rows);
    coder.write(staging->slot() + 1, block, shared.rows);
  }

  template <template <bool> class Last, class Coder>
  GOSZ_DEVICE void code_inverse(Coder coder, Shared& shared) const {
    if (staging->prediction().choice == Staging::kNotCoded) return;
    coder.begin_decoding();
    const Descriptor listed = {*staging->slot()};
    const Tile<true> line(grid, is_line ? blockIdx.x : 0);
    const Tile<false> bricks(grid, blockIdx.x);
    Block block;
    const bool ok = coder.read(block, staging->slot() + 1, listed.coder_words(), listed.tag(),
                               is_line ? line.valid : bricks.valid, shared.rows);
    if (any_lane(!ok) && lane() == 0) result->status = kCorrupt;
    if (is_line) {
      Last<true>{}.inverse(block, {}, line, shared.rows, shared.prediction);
    } else {
      Last<false>{}.inverse(block, {}, bricks, shared.rows, shared.prediction);
    }
    staging->store(block, shared.rows);
  }
};

}  // namespace gosz

// Defines a kernel that runs statements, which may use `call`, `option` and `shared`.
#define GOSZ_STAGE_KERNEL(name, ...)                                                                 \
  extern "C" __global__ void __launch_bounds__(gosz::kThreads, 3)                                    \
      name(gosz::Result* result, gosz::Staging* staging, gosz::u64 option, GOSZ_GRID_PARAMETERS) {   \
    using namespace gosz;                                                                            \
    __shared__ Shared shared;                                                                        \
    const StageCall call = {result, staging, GOSZ_GRID, u8(form >> 8) == 0};                         \
    __VA_ARGS__;                                                                                     \
  }

// Defines the kernels of a predictor, from one expression for a line and one for bricks. They may read `option`.
#define GOSZ_PREDICTOR_STAGE(name, line, bricks)                                                              \
  GOSZ_STAGE_KERNEL(name##_forward,                                                                           \
                    call.is_line ? call.predict_forward(line, shared) : call.predict_forward(bricks, shared)) \
  GOSZ_STAGE_KERNEL(name##_inverse,                                                                           \
                    call.is_line ? call.predict_inverse(line, shared) : call.predict_inverse(bricks, shared))

// Defines the kernels of a coder, from an expression that may read `option`.
#define GOSZ_CODER_STAGE(name, coder)                                            \
  GOSZ_STAGE_KERNEL(name##_forward, call.code_forward<Unchanged>(coder, shared)) \
  GOSZ_STAGE_KERNEL(name##_inverse, call.code_inverse<Unchanged>(coder, shared))
