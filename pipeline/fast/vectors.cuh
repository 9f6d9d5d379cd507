// Vectors of three floats on the fast path. A thread block takes the three tiles of a place. Its warps move whole lines
// of memory, a third of a strip each, and the components change hands in shared memory: as codes in the encoder, and as
// values in the decoder.
#pragma once

#include "pipeline/fast/kernels.cuh"
#include "pipeline/vectors.cuh"

namespace gosz {
namespace fast {

struct Vector {
  using Wide = float;
  float components[3];
};

}  // namespace fast

template <>
constexpr u32 kComponents<fast::Vector> = 3;

}  // namespace gosz

namespace gosz::fast {

// A lane's share of a strip. What one lane would move of floats is three times as long here, so three lanes move it.
struct Share {
  u32 mover, third;  // that one lane, and which access of the three

  GOSZ_DEVICE explicit Share(u32 component)
      : mover((32 * component + lane()) / 3), third((32 * component + lane()) % 3) {}

  // Whose value number c of each access is.
  GOSZ_DEVICE u32 component(u32 c) const { return (4 * third + c) % 3; }
  GOSZ_DEVICE u32 column(u32 c) const { return (4 * third + c) / 3; }
};

// Where a strip's values change hands in the decoder. It starts the thread block's shared memory.
struct Stages {
  alignas(16) u32 words[3][32 * kBlockLen];
};

template <Layout kLayout>
struct Tile<Vector, kLayout> : Tile<Component, kLayout> {
  using Base = Tile<Component, kLayout>;
  using Batching = typename Base::Batching;

  u32 component;

  GOSZ_DEVICE Tile(void* array, const Grid& g, u32 index)
      : Base(Component::first(array, index), g, index / 3), component(index % 3) {}

  // The access that starts with the first component of a vector.
  GOSZ_DEVICE Quad* access_at(const void* own_component) const {
    return reinterpret_cast<Quad*>(const_cast<u32*>(static_cast<const u32*>(own_component)) - component);
  }

  // The same columns, some rows further down.
  GOSZ_DEVICE Quad* access_below(Quad* p, u32 rows) const {
    return reinterpret_cast<Quad*>(reinterpret_cast<u8*>(p) + u64(this->pitch / 4 * 3) * u32(rows * sizeof(Quad)));
  }

  // The lane's first access of a strip.
  GOSZ_DEVICE Quad* first_access(u32 s, Share share) const {
    const Place first = Batching::first(0, share.mover);
    Quad* row = access_below(access_at(this->origin + s * this->strip_pitch), this->row_of(first.block) + first.row);
    return row + (this->column_of(first.block) / 4 * 3 + share.third);
  }

  // Loads the lane's share of a strip. Places outside the array repeat its edge.
  GOSZ_DEVICE void load(float (&values)[kBlockLen], u32 s) const {
    const Share share(component);
    Quad quads[8];
    if (this->is_whole()) {
      Quad* start = first_access(s, share);
      GOSZ_UNROLL
      for (u32 k = 0; k < 8; k++) quads[k] = load_constant(access_below(start, k * Batching::kAccessRows));
    } else {
      const Share same(from_lane(component, lane()));  // which keeps this arithmetic out of the common path
      Place first = Batching::first(0, same.mover);
      GOSZ_UNROLL
      for (u32 k = 0; k < 8; k++, first.row += Batching::kAccessRows) {
        quads[k] = load_constant(access_at(this->nearest(s, first)) + same.third);
      }
    }
    GOSZ_UNROLL
    for (u32 k = 0; k < 8; k++) unpack(values + 4 * k, quads[k]);
  }

  // Loads the lane's block of its own component, likewise.
  GOSZ_DEVICE void load_block(u32 (&values)[kBlockLen], u32 s) const {
    GOSZ_UNROLL
    for (u32 i = 0; i < kBlockLen; i++) {
      values[i] = load_constant(reinterpret_cast<const Component*>(this->nearest(s, {lane(), i / 4, 0})) + i % 4);
    }
  }

  // As for floats. The warps of all three components must call it, after a barrier. `quad` may read the warp's stage.
  template <class Source>
  GOSZ_DEVICE void store(u32 s, Source quad) const {
    Stages& stages = block_memory<Stages>();
    Quad quads[8];
    GOSZ_UNROLL
    for (u32 k = 0; k < 8; k++) quads[k] = quad(Batching::first(0), Batching::step(k));
    __syncwarp();
    GOSZ_UNROLL
    for (u32 k = 0; k < 8; k++) reinterpret_cast<Quad*>(stages.words[component])[32 * k + lane()] = quads[k];
    __syncthreads();

    const Share share(component);
    GOSZ_UNROLL
    for (u32 c = 0; c < 4; c++) {
      const u32* from = stages.words[share.component(c)] + 4 * share.mover + share.column(c);
      GOSZ_UNROLL
      for (u32 k = 0; k < 8; k++) quads[k].w[c] = from[4 * 32 * k];
    }
    const Place first = Batching::first(0, share.mover);
    Quad* start = first_access(s, share);
    const int rows = this->rows_from(s, first.block) - first.row;
    GOSZ_UNROLL
    for (u32 k = 0; k < 8; k++) {
      store_output_if(int(k * Batching::kAccessRows) < rows, access_below(start, k * Batching::kAccessRows), quads[k]);
    }
  }
};

// With 18 warps on a multiprocessor, there are no registers for a screen while a tile is packed. So each lane's waits
// in shared memory.
struct Screens {
  struct Table {
    alignas(16) u8 bytes[32][sizeof(Screen<float>)];
  };

  Table& table;

  GOSZ_DEVICE Screen<float>& own() const { return *reinterpret_cast<Screen<float>*>(table.bytes[lane()]); }
  GOSZ_DEVICE float value(u32 code) const { return own().value(code); }
};

template <>
struct Elements<Vector> : Elements<float> {
  using EncoderTable = Screens::Table;
  using DecoderTable = Stages;
  using Elements<float>::Elements;

  GOSZ_DEVICE Screens begin_encoding(const Call& call, EncoderTable& table) const {
    const Screens screens = {table};
    if (agreed(warp()) == 0) screens.own() = Screen(call.limits);
    return screens;
  }

  GOSZ_DEVICE Range<float> end_encoding(Screens, const Range<float>& range) const { return range; }
  GOSZ_DEVICE bool begin_decoding(const Call&, Stages&) const { return true; }
  GOSZ_DEVICE u32 at(const Component* p) const { return load_constant(p); }
  GOSZ_DEVICE void set(Component* p, u32 bits) const { p->bits = bits; }
};

// What a warp finds in its share of a place's strips, whatever the component. No warp holds all of a strip, so after
// any exception each reads its own component again.
template <Layout kLayout>
class Survey<Vector, kLayout, false> {
  static constexpr u32 kZero = Elements<Vector>::kZero, kHalfBias = kBias >> 16;

  const Screen<float> screen;
  const Share share;
  bool is_awkward = false;

  GOSZ_DEVICE bool fits() const { return span.least >= int(kZero - kHalfBias) && span.most < int(kZero + kHalfBias); }

 public:
  // Lanes store the two codes of a word apart, so neither may borrow from the other. They count from kHalfBias.
  static constexpr u32 kPairOffset = kBias - kZero;

  Span span = Span::none();
  Range<float> range = Range<float>::none();
  u32 with_sections = 0;

  GOSZ_DEVICE Survey(Screens screens, const Tile<Vector, kLayout>& tile, Annex<float, kLayout>&)
      : screen(screens.own()), share(tile.component) {}

  // Puts the codes of a strip's share in its slots, which lie so many words apart.
  GOSZ_DEVICE void deal_batch(const float (&values)[kBlockLen], u32* first_slot, u32 apart) {
    using Batching = fast::Batching<float, kLayout>;
    const Range<float> ends = ends_of_warp(values);
    GOSZ_UNROLL
    for (u32 c = 0; c < 4; c++) {
      Place first = Batching::first(0, share.mover);
      first.column = share.column(c);
      u16* slot = reinterpret_cast<u16*>(first_slot + share.component(c) * apart) + first.column % 2;
      GOSZ_UNROLL
      for (u32 k = 0; k < 8; k++) {
        slot[2 * Slot<kLayout>::at(first, Batching::step(k))] = u16(screen.code(values[4 * k + c], kHalfBias));
      }
    }
    float suspect;
    if (screen.is_plain(ends) || screen.takes(values, ends, suspect)) {
      range.add(ends);
    } else {
      is_awkward = true;
    }
  }

  GOSZ_DEVICE void finish(const Limits*, u32, u32*) {
    span = {int(screen.code(range.low)), int(screen.code(range.high)), Span::kIsMixed};
    if (is_awkward || !fits()) span = Span::refused(), span.flags |= is_awkward * Span::kIsAwkward;
  }

  // Starts afresh with the warp's strips of its own component. Teams that share a span cannot tell that one of their
  // tiles has only exceptions, so such a tile is refused.
  GOSZ_DEVICE void look_again(const Tile<Vector, kLayout>& tile, const Limits* limits, u32 first_strip, u32* slots,
                              Annex<float, kLayout>& annex) {
    span = Span::none();
    GOSZ_NO_UNROLL
    for (u32 i = 0, annex_words = 0; i < kOwnStrips && any_lane(tile.valid(first_strip + i)); i++) {
      u32* const slot = slots + i * Slot<kLayout>::kWords;
      const Examined<float> found = examine<kPairOffset>(tile, first_strip + i, limits, slot, &annex, annex_words);
      __syncwarp();
      const u32 words = agreed(found.section_words);
      span.add(found.span), range.add(found.range), annex_words += words;
      if (words) with_sections |= 1 << i, span.flags |= Span::kHasSections;
    }
    if (!fits() || !(span.flags & Span::kIsMixed)) span = Span::refused();
  }
};

template <Layout kLayout>
class Restorer<Vector, kLayout> : public Restorer<float, kLayout> {
  using Floats = Restorer<float, kLayout>;

 public:
  static constexpr u32 kStageWords = 0;  // A line goes through the warp's part of the Stages.

  GOSZ_DEVICE Restorer(const u32* frame, const Limits* limits, Elements<Vector>, const Stages&)
      : Floats(frame, limits) {}

  GOSZ_DEVICE void store(const Tile<Vector, kLayout>& tile, u32 s, Block& codes, Mask mask, int, u32*) const {
    Floats::store(tile, s, codes, mask, 0, block_memory<Stages>().words[tile.component]);
  }
};

// Stores zeros for a component's strips, from one on. It is rare, and stands apart so that it costs the others no
// registers.
template <Layout kLayout>
__device__ __noinline__ void store_blank_strips(Tile<Vector, kLayout> tile, u32 first) {
  GOSZ_NO_UNROLL
  for (u32 s = first; s < kStrips; s++) __syncthreads(), tile.store(s, [](Place, Place) { return Quad{}; });
}

// A warp stores a third of the other components too, so it must see to every strip, even if its own tile is plain or
// malformed.
template <Layout kLayout, class Team>
struct Pace<Vector, kLayout, Team> {
  const Team& team;
  u32 steps = 0;

  GOSZ_DEVICE void step() { team.sync(), steps++; }
  GOSZ_DEVICE void finish_tile() {}

  GOSZ_DEVICE void await_strips(const Call& call, u32 index) {
    if (steps < kStrips)
      store_blank_strips(Tile<Vector, kLayout>(call.array, call.grid, index), steps), steps = kStrips;
    if (steps == kStrips) step();
  }
};

template <Layout kLayout>
__device__ __noinline__ bool patch_strip(Tile<Vector, kLayout> tile, u32 s, const u32* section, u32 words,
                                         Restorer<Vector, kLayout> restorer) {
  const u32 valid = tile.valid(s);
  Component* const block = tile.at(s, {lane(), 0, 0});
  const auto bits_at = [&](u32 i) { return reinterpret_cast<u32*>(tile.below(block + i % 4, i / 4)); };
  u32 values[kBlockLen] = {}, changed = 0, missed = 0;
  __syncwarp();
  if (Quantizer<float>::is_nudged(exceptions::note(section, words))) {
    GOSZ_UNROLL
    for (u32 i = 0; i < kBlockLen; i++) values[i] = valid >> i & 1 ? *bits_at(i) : 0;
    Quantizer<float>::nudge_fills(values, trailer::fills_of(restorer.frame, restorer.limits), restorer.range);
    changed = valid;
  }
  const bool ok =
      exceptions::patch(values, missed, section, words, valid, [&](u32 bits) { return restorer.finish_by_call(bits); });
  GOSZ_UNROLL
  for (u32 i = 0; i < kBlockLen; i++) store_output_if((changed | missed) >> i & 1, bits_at(i), values[i]);
  return ok;
}

}  // namespace gosz::fast

#if GOSZ_ARCH == 0 || GOSZ_ARCH >= 800
// As GOSZ_REST_KERNELS and GOSZ_FAST_KERNELS, for a variant that has GOSZ_VECTOR_KERNELS.
#define GOSZ_VECTOR_REST_KERNEL(name, predictor, coder) \
  GOSZ_REST_KERNEL_FOR(name##_rest_vectors, float, Vectors(array), predictor, coder)
#define GOSZ_VECTOR_FAST_KERNELS(name, Predictor, CoderOf) \
  GOSZ_FAST_LAYOUTS(name, vectors, fast::Vector, Predictor, CoderOf)
#else
#define GOSZ_VECTOR_REST_KERNEL(name, predictor, coder)
#define GOSZ_VECTOR_FAST_KERNELS(name, Predictor, CoderOf)
#endif
