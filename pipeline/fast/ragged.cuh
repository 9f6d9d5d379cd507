// The fast encoder for floats whose rows are not multiples of four values. No row is then aligned, and the last brick
// of each hangs over the array's edge. A predictor must leave residuals of zero there, which a coder then takes for the
// array's. So a coder that lists only the array's own values cannot have these kernels.
#pragma once

#include "pipeline/fast/kernels.cuh"

namespace gosz::fast {

struct Ragged {
  using Wide = float;
  float value;
};

template <>
struct Elements<Ragged> : Elements<float> {
  using Elements<float>::Elements;
};

template <Layout kLayout>
struct Tile<Ragged, kLayout> : Tile<float, kLayout> {
  using Aligned = Tile<float, kLayout>;
  using Aligned::Aligned, Aligned::sx;

  GOSZ_DEVICE u32 valid(u32 s) const { return Aligned::valid(s) & ((1 << this->columns()) - 1) * 0x11111111; }

  GOSZ_DEVICE u32 odd_one() const { return this->size() % 2; }

  // A batch is the lane's own block. The four loads of a row share their lines in the L1 cache.
  template <class Value>
  GOSZ_DEVICE void load(Value (&values)[kBlockLen], u32 s) const {
    if (!this->is_whole()) return load_block(values, s);
    float* const start = this->at(s, {lane(), 0, 0});
    GOSZ_UNROLL
    for (u32 i = 0; i < kBlockLen; i++) {
      values[i] = bit_cast<Value>(load_constant(reinterpret_cast<const float*>(this->below(start, i / 4)) + i % 4));
    }
  }

  // Places outside the array repeat its edge.
  template <class Value>
  GOSZ_DEVICE void load_block(Value (&values)[kBlockLen], u32 s) const {
    const u32 block = from_lane(lane(), lane());  // which keeps this arithmetic out of the common path
    const u32 last = max(int(sx - 1 - this->column_of(block)), 0);
    GOSZ_UNROLL
    for (u32 i = 0; i < kBlockLen; i++) {
      const float* const row = this->template nearest<float, 1>(s, {block, i / 4, 0});
      values[i] = bit_cast<Value>(load_constant(row + min(i % 4, last)));
    }
  }
};

}  // namespace gosz::fast

#if GOSZ_ARCH == 0 || GOSZ_ARCH >= 800
#define GOSZ_RAGGED_LAYOUT(name, layout, Predictor, CoderOf)                      \
  using name##_kernels = fast::Kernels<float, fast::layout, CoderOf>;             \
  extern "C" __device__ const fast::Shape name##_shapes[2] = {name##_kernels::kEncoder}; \
  GOSZ_FAST_ENCODER(name, fast::Ragged, layout, Predictor)

// As GOSZ_FAST_KERNELS, for a variant that has those too. It defines only encoders, for planes and boxes of f32.
#define GOSZ_RAGGED_KERNELS(name, Predictor, CoderOf)                      \
  GOSZ_RAGGED_LAYOUT(name##_ragged_plane_f32, kPlane, Predictor, CoderOf) \
  GOSZ_RAGGED_LAYOUT(name##_ragged_box_f32, kBox, Predictor, CoderOf)
#else
#define GOSZ_RAGGED_KERNELS(name, Predictor, CoderOf)
#endif
