// Encodes and decodes one tile of a layer in each block. The twin of spline.go.
#pragma once

#include "internal/stage/spline/load.cuh"
#include "internal/stage/spline/sweep.cuh"

namespace gosz {
namespace spline {

template <class T>
struct EncodeStep {
  Box<T>& box;
  const Loop<T> loop;
  const T fill;
  const bool has_more_fills;

  GOSZ_DEVICE EncodeStep(Box<T>& box, const Level<T>& level, bool)
      : box(box), loop(level.loop), fill(box.fills[0]), has_more_fills(box.fill_count > 1) {}

  static GOSZ_DEVICE void start(Point<T>&, bool) {}

  template <class Each, class PutOff>
  GOSZ_DEVICE void finish(Each each, Point<T> (&points)[8], u32 step, bool, PutOff put_off) const {
    Quantized<T> results[8];
    each([&](u32 i) {
      const T x = *points[i].value, predicted = points[i].predicted;
      results[i] = loop.quantize(x, predicted);
      if ((x == x) & (predicted != predicted)) put_off(i);
    });
    if (has_more_fills) each([&](u32 i) { results[i].miss = box.unless_fill(results[i].value, results[i].miss); });
    each([&](u32 i) {
      Point<T>& p = points[i];
      const int code = loop.accepts(results[i]) & (results[i].value != fill) ? results[i].code : kExact;
      if (!p.lacks & (code != kExact)) *p.value = results[i].value;
      store_if(!p.lacks, p.code, short(code));
      advance(p.code, step, p.pitch);
    });
  }

  template <class Original, class AtEdge>
  GOSZ_DEVICE void redo(T& value, short* code, Original, AtEdge at_edge) const {
    Quantized<T> result = loop.quantize(value, at_edge());
    result.miss = box.unless_fill(result.value, result.miss);
    if (loop.accepts(result)) value = result.value, store_if(true, code, short(result.code));
  }
};

template <class T>
struct DecodeStep {
  Box<T>& box;
  const Loop<T> loop;
  const T exact_basis;  // NaN, unless the box has the exact values already

  GOSZ_DEVICE DecodeStep(Box<T>& box, const Level<T>& level, bool is_loaded)
      : box(box), loop(level.loop), exact_basis(is_loaded ? 0 : NAN) {}

  static GOSZ_DEVICE void start(Point<T>& p, bool is_there) { p.next = is_there ? load_constant(p.code) : 0; }

  // Each code is asked for a cell early.
  template <class Each, class PutOff>
  GOSZ_DEVICE void finish(Each each, Point<T> (&points)[8], u32 step, bool more, PutOff put_off) const {
    each([&](u32 i) {
      Point<T>& p = points[i];
      const int code = p.next;
      advance(p.code, step, p.pitch);
      if (!p.lacks & more) p.next = load_constant(p.code);
      if (!p.lacks & (code != kExact)) *p.value = loop.restore(code, p.predicted);
      const T basis = code == kExact ? exact_basis : p.predicted;
      if (basis != basis) put_off(i);
    });
  }

  template <class Original, class AtEdge>
  GOSZ_DEVICE void redo(T& value, const short* place, Original original, AtEdge at_edge) const {
    const int code = load_constant(place);
    value = code == kExact ? box.usable(load_constant(original())) : loop.restore(code, at_edge());
  }
};

// The points that a tile starts from: a thread's column of seeds, or its one anchor. A tile has at most 32 anchors.
template <class T, u32 kForm>
struct Starts {
  static constexpr u32 kDepth = kForm == kSeeded ? 9 : 1;
  T values[kDepth];
  u32 x, y, z, count;

  GOSZ_DEVICE explicit Starts(const Box<T>& box) {
    const Shares& cells = top(box).cells;
    cells.split(threadIdx.x, [&](u32 kx, u32 ky, u32 kz) { x = kx, y = ky, z = kz; });
    count = kForm != kSeeded ? z < cells.nz : z ? 0 : cells.nz;
    const Lattice<T> seeds = box.in_seeds;
    GOSZ_UNROLL
    for (u32 j = 0; kForm == kSeeded && j < kDepth; j++) values[j] = j < count ? load_constant(seeds.at(x, y, j)) : 0;
  }

  static GOSZ_DEVICE const Level<T>& top(const Box<T>& box) {
    return box.levels[kForm == kSeeded ? 0 : box.level_count - 1];
  }

  GOSZ_DEVICE void put(Box<T>& box) const {
    const u32 first = top(box).cell(x, y, z), stride = top(box).strides[2];
    GOSZ_UNROLL
    for (u32 j = 0; j < kDepth; j++) {
      if (j < count) box.at(first + j * stride) = values[j];
    }
  }
};

template <class T, u32 kForm, class Meanwhile>
GOSZ_DEVICE void locate(Box<T>& box, const Memory<T>& memory, const Grid& grid, const Tuning& tuning, double bound,
                        Meanwhile meanwhile) {
  const Pass* passes = kForm == kSeeded ? grid.last_passes : grid.passes;
  box.locate(memory, grid, kForm == kSeeded ? grid.last : grid.first, passes, blockIdx.x, tuning, bound, meanwhile);
}

// A tile writes the codes of its far faces too. They are the same as its neighbours write.
template <class T, u32 kForm>
GOSZ_DEVICE void encode(const Memory<T>& memory, const Grid& grid, const Tuning& tuning, const Limits* limits) {
  __shared__ Box<T> box;
  locate<T, kForm>(box, memory, grid, tuning, limits->bound, [] {});
  const Range<T> loaded = load_originals<kForm>(box, limits);
  const Starts<T, kForm> starts(box);
  box.prefetch_later();
  kForm == kSeeded ? starts.put(box)
                   : store_if(starts.count, box.works[0].codes.at(starts.x, starts.y, starts.z), short(kExact));
  trailer::seal_of(limits)->add_range(hide_fills<kForm>(box, loaded, limits));
  sweep<T, EncodeStep<T>, kForm>(box, true);
  if (kForm == kBox && box.shift) {
    __syncthreads();
    box.template store<true>();
  }
}

// The values whose code is kExact must be in the array already. `range` is that of the ordinary values, or wider.
template <class T, u32 kForm>
GOSZ_DEVICE void decode(const Memory<T>& memory, const Grid& grid, const Tuning& tuning, double bound,
                        const Range<T>& range, const Fills& fills) {
  __shared__ Box<T> box;
  if (threadIdx.x == 0) box.range = range;
  // The fill values outside the range need no list.
  locate<T, kForm>(box, memory, grid, tuning, bound, [&] { box.list_fills(fills, range); });
  Starts<T, kForm> starts(box);
  if (kForm != kSeeded)
    starts.values[0] =
        starts.count ? box.usable(load_constant(box.original(starts.top(box), 0, starts.x, starts.y, starts.z))) : 0;
  // Each phase would otherwise wait for memory in turn.
  GOSZ_NO_UNROLL
  for (u32 pass = warp(); pass < box.pass_count; pass += blockDim.x / 32) {
    const u32 parity = box.works[pass].parity;
    const Level<T>& level = box.levels[box.works[pass].level];
    const u32 nx = parity & 1 ? level.odd_counts[0] : level.cells.nx,
              ny = parity & 2 ? level.odd_counts[1] : level.cells.ny;
    const u32 nz = parity & 4 ? level.odd_counts[2] : level.cells.nz;
    GOSZ_NO_UNROLL
    for (u32 i = 17 * lane(); nx && ny && i < level.cells.nx * level.cells.ny * nz; i += 17 * 32) {
      level.cells.split(
          i, [&](u32 x, u32 y, u32 z) { prefetch(box.works[pass].codes.at(lesser(x, nx - 1), lesser(y, ny - 1), z)); });
    }
  }
  // A tile that starts in a mask has many exact values, which are quicker to load all at once. It ignores the others.
  bool is_masked = false;
  GOSZ_UNROLL
  for (const T value : starts.values) is_masked |= value != value;
  starts.put(box);
  const bool is_loaded = __syncthreads_count(is_masked);
  if (is_loaded) load_exact<kForm>(box);
  sweep<T, DecodeStep<T>, kForm>(box, is_loaded);
  __syncthreads();
  kForm == kBox&& box.shift ? box.template store<true>() : box.template store<false>();
}

}  // namespace spline
}  // namespace gosz
