// A tile and its far faces in shared memory. The twin of box.go.
// The whole thread block must call locate, load and store. It has three warps or more.
//
// A level cuts the box into cells of 2×2×2 points. A point's parity says along which axes it is odd, and so which pass
// predicts it. The finest level keeps each parity in an array of its own: lanes in neighbouring cells then meet no bank
// conflict, and one address serves a whole cell. The coarser levels lie within the array of parity zero.
#pragma once

#include "codec/trailer.cuh"
#include "stage/quantize/loop.cuh"
#include "internal/stage/spline/grid.cuh"
#include "internal/stage/spline/lattice.cuh"

namespace gosz {
namespace spline {

// The axes of a layer, as a set. A seeded layer has all three, and one level.
enum Form : u32 { kLine = 4, kPlane = 5, kBox = 7, kSeeded = 15 };

// The most cells that a thread takes in one column. Each of their points in a phase has a bit in one word.
GOSZ_DEVICE constexpr u32 most_cells(u32 axes) { return axes == 7 ? 10 : axes == 5 ? 16 : 32; }

// Where the finest level's array for a parity starts, in bytes. Parity 8 gives the end of the last.
// The arrays have room for the most cells of any tile, and start half the banks apart.
template <class T>
GOSZ_DEVICE constexpr u32 start_of(u32 axes, u32 parity) {
  constexpr u32 kWide = sizeof(T) == 8;
  const u32 plane = axes == 7 ? (kWide ? 9 : 17) * 9 : axes == 5 ? (kWide ? 33 : 65) : 1;
  const u32 depth = axes == 7 ? 8 : axes == 5 ? 32 : 4096 >> kWide, arrays = axes == 7 ? 4 : axes == 5 ? 2 : 1;
  const u32 even = (plane * (depth + 1) * sizeof(T) + 63) / 128 * 128 + 64,
            odd = (plane * depth * sizeof(T) + 63) / 128 * 128 + 64;
  return parity < 4 ? parity * even : arrays * even + (parity < 8 ? parity - 4 : arrays) * odd;
}

template <class T>
GOSZ_DEVICE T& value_at(char* place) {
  return *reinterpret_cast<T*>(place);
}

template <class T>
struct Level {
  Shares cells;
  u32 strides[3];  // in bytes from a cell to the next
  u16 odd_counts[3];  // the cells along an axis that have their odd points
  u16 offsets[8];  // in bytes from a cell to its point of each parity
  u8 passes[8];  // by parity, for those that the grid has
  u8 splines[3], number;  // counted from the array's finest level
  Loop<T> loop;

  GOSZ_DEVICE u32 cell(u32 x, u32 y, u32 z) const { return x * strides[0] + y * strides[1] + z * strides[2]; }
  GOSZ_DEVICE u32 last(u32 axis) const { return (axis == 0 ? cells.nx : axis == 1 ? cells.ny : cells.nz) - 1; }
};

// What a pass is in one box.
template <class T>
struct Work {
  Lattice<short> codes;
  T weights[3];  // those of the odd axes add up to one
  u8 level, parity;
};

template <class T>
struct alignas(16) Taps {
  T a, b, c, d;

  static GOSZ_DEVICE Taps of(u32 spline, bool has_a, u32 after) {
    if (!after) return {T(has_a ? -0.5 : 0), T(has_a ? 1.5 : 1), 0, 0};
    const bool has_d = after > 1;
    const double t = tension(spline) * (has_a && has_d ? 1 : 2), before_t = has_a ? t : 0, after_t = has_d ? t : 0;
    return {T(-before_t), T(0.5 + 2 * before_t - after_t), T(0.5 + 2 * after_t - before_t), T(-after_t)};
  }

  GOSZ_DEVICE T apply(const Taps& values) const {
    return (a * values.a + d * values.d) + (b * values.b + c * values.c);
  }
};

template <class T>
struct Memory {
  const T *array, *seeds;
  const short* codes;
};

template <class T>
struct Box {
  static constexpr u32 kAhead = 200;

  alignas(8) T values[start_of<T>(7, 8) / sizeof(T)];  // NaN where a point must not serve as a neighbour
  // By the neighbours after a point, up to two, and by whether it has two before.
  Taps<T> taps[kSplines][3][2];
  Level<T> levels[kMaxLevels];
  Work<T> works[kMaxPasses];
  Shares whole, own;  // own leaves out the faces that other tiles own
  Shares later;  // the whole of the tile that is kAhead further on
  Lattice<T> in_array, later_in_array;
  // The fill values that the box could meet, in any order, and which of all they are. The first is NaN if there is
  // none. There is room for the codes that heights in metres span. Past that, a value meets all of the job's fills.
  static constexpr u32 kFewFills = 32;
  T fills[kFewFills];
  Fills all_fills;
  u32 listed[(kMaxCodes + kMaxFills) / 32];
  Range<T> range;  // for a decoder: what lies outside is no ordinary value
  Lattice<T> in_seeds;
  u32 fill_count, pass_count, level_count, shift;

  GOSZ_DEVICE T& at(u32 bytes) { return value_at<T>(reinterpret_cast<char*>(values) + bytes); }
  GOSZ_DEVICE const Work<T>& work(const Level<T>& level, u32 parity) const {
    return works[level.passes[parity] % kMaxPasses];
  }

  // A thread works out each pass and each level. It holds two barriers. `passes` are the layer's, and may be null.
  // The last warp, which has least to do, calls `meanwhile` between them.
  template <class Meanwhile>
  GOSZ_DEVICE void locate(const Memory<T>& memory, const Grid& whole_grid, const Layer& own_layer,
                          const Pass* own_passes, u32 index, const Tuning& own_tuning, double bound,
                          Meanwhile meanwhile) {
    // These would be read one after another, each from beyond the L1 cache.
    struct Notes {
      Layer layer;
      Pass passes[kMaxPasses];
      u64 extents[3], seed_extents[3];
      Tuning tuning;
    };
    Notes& notes = *reinterpret_cast<Notes*>(values);
    const auto word = [](const void* from, u32 size, u32 i) {
      return from && 4 * i < size ? static_cast<const u32*>(from)[i] : 0;
    };
    const auto note = [](void* to, u32 size, u32 i, u32 word) {
      4 * i < size ? void(static_cast<u32*>(to)[i] = word) : void();
    };
    const void* from[] = {&own_layer, whole_grid.extents, whole_grid.first.extents, &own_tuning};
    void* to[] = {&notes.layer, notes.extents, notes.seed_extents, &notes.tuning};
    constexpr u32 kSizes[] = {sizeof(Layer), 24, 24, sizeof(Tuning)};
    u32 words[2][4];
    GOSZ_UNROLL
    for (int j = 0; j < 4; j++)
      words[0][j] = word(from[j], kSizes[j], threadIdx.x),
      words[1][j] = word(own_passes, sizeof notes.passes, threadIdx.x + j * blockDim.x);
    clear_fills();
    GOSZ_UNROLL
    for (int j = 0; j < 4; j++)
      note(to[j], kSizes[j], threadIdx.x, words[0][j]),
          note(notes.passes, sizeof notes.passes, threadIdx.x + j * blockDim.x, words[1][j]);
    __syncthreads();

    const auto& [layer, passes, extents, seed_extents, tuning] = notes;
    if (warp() == blockDim.x / 32 - 1) meanwhile();
    if (warp() < 3) {
      if (warp() == 2 && lane() == 2) index = lesser(index + kAhead, layer.tiles - 1);
      u64 origin[3];
      u32 size[3], owned[3];
      GOSZ_UNROLL
      for (int axis = 0; axis < 3; axis++) {
        const u32 count = layer.tile_counts[axis], cells = 1 << layer.tile_bits[axis],
                  k = axis < 2 ? index % count : index;
        origin[axis] = u64(k) * cells;
        size[axis] = u32(lesser<u64>(cells + 1, layer.extents[axis] - origin[axis]));
        owned[axis] = k == count - 1 ? size[axis] : cells;
        index /= count;
      }
      const u32 used = 4 | (extents[1] > 1 ? 3 : extents[0] > 1);
      if (warp() == 0 && lane() < layer.pass_count) {
        describe_pass(passes[lane()], layer.shift, memory.codes, origin, tuning);
      }
      if (warp() == 1 && lane() < layer.levels) describe_level(levels[lane()], layer.shift, size, used, tuning, bound);
      if (warp() == 2 && lane() < kSplines * 6) {
        taps[lane() / 6][lane() / 2 % 3][lane() % 2] = Taps<T>::of(lane() / 6, lane() % 2, lane() / 2 % 3);
      }
      if (warp() == 2 && lane() < 3) {
        const u32 s = layer.shift;
        const auto part = [&](int axis) { return lane() == 1 ? owned[axis] : size[axis]; };
        (lane() == 0 ? whole : lane() == 1 ? own : later) = Shares::of(part(0), part(1), part(2), 8, 1 << 16);
        if (lane())
          (lane() == 1 ? in_array : later_in_array) =
              Lattice<T>::of(memory.array, extents[0], extents[1], origin[0] << s, origin[1] << s, origin[2] << s);
        if (lane() == 0) {
          pass_count = layer.pass_count, level_count = layer.levels, shift = s;
          in_seeds = Lattice<T>::of(memory.seeds, seed_extents[0], seed_extents[1], origin[0] >> !s, origin[1] >> !s,
                                    origin[2] >> !s);
        }
      }
    }
    __syncthreads();
  }

  // Returns `otherwise`, or NaN if x is a fill value.
  GOSZ_DEVICE T unless_fill(T x, T otherwise) const {
    if (x == fills[0]) otherwise = NAN;
    if (fill_count > kFewFills) return all_fills.has(x) ? T(NAN) : otherwise;
    GOSZ_NO_UNROLL
    for (u32 f = 1; f < fill_count; f++) otherwise = x == fills[f] ? T(NAN) : otherwise;
    return otherwise;
  }

  // The whole thread block must call it, and synchronize before it lists any.
  GOSZ_DEVICE void clear_fills() {
    if (threadIdx.x < sizeof listed / 4) listed[threadIdx.x] = 0;
    if (threadIdx.x == 0) fills[0] = NAN, fill_count = 0;
  }

  // Adds the fill values within a range to the list, unless they are there. The whole warp must call it.
  GOSZ_DEVICE void list_fills(const Fills& all, const Range<T>& within) {
    all.each_within(within, [&](T fill, u32 number) {
      const u32 bit = 1 << number % 32;
      if (lane() || atomicOr(&listed[number / 32], bit) & bit) return;
      const u32 place = atomicAdd(&fill_count, 1u);
      if (place < kFewFills) fills[place] = fill;
      if (place == kFewFills) all_fills = all;
    });
  }

  // For a decoder: x, or NaN if it must not serve as a neighbour.
  GOSZ_DEVICE T usable(T x) const { return range.holds(x) ? unless_fill(x, finite_or_nan(x)) : T(NAN); }

  // Where a point of a level lies in the array.
  GOSZ_DEVICE T* original(const Level<T>& level, u32 parity, u32 x, u32 y, u32 z) const {
    return in_array.at((2 * x + parity % 2) << level.number, (2 * y + parity / 2 % 2) << level.number,
                       (2 * z + parity / 4) << level.number);
  }

  // Starts to bring the values of a later tile into the cache.
  GOSZ_DEVICE void prefetch_later() const {
    GOSZ_NO_UNROLL
    for (u32 i = 128 / sizeof(T) * threadIdx.x; i < later.points(); i += 128 / sizeof(T) * blockDim.x) {
      later.split(i, [&](u32 x, u32 y, u32 z) { prefetch(later_in_array.at(x << shift, y << shift, z << shift)); });
    }
  }

  // Sets each of the thread's points to what `change` makes of its value in the array. A seeded box keeps its even
  // points.
  template <bool kIsSeeded, class Change>
  GOSZ_DEVICE void load(Change change) {
    constexpr int kBatch = 17;
    const auto put = [&](u32 place, T x) {
      if (!kIsSeeded || place >= start_of<T>(7, 1)) at(place) = x;
    };
    const Shares s = whole;
    const Lattice<T> lattice = in_array;
    const u64 pitch = u64(s.lanes_z << shift) * lattice.pitch_z;
    s.each(s.lanes, [&](u32 x, u32 y, u32 z) {
      const T* src = lattice.at(x << shift, y << shift, z << shift);
      GOSZ_NO_UNROLL
      for (; z < s.nz; z += kBatch * s.lanes_z) {
        const Places dst = places(x, y, z, s.lanes_z);
        const u32 left = s.nz - z;
        T batch[kBatch];
        if (left > (kBatch - 1) * s.lanes_z) {
          GOSZ_UNROLL
          for (int j = 0; j < kBatch; j++, src += pitch) batch[j] = load_constant(src);
          GOSZ_UNROLL
          for (int j = 0; j < kBatch; j++) put(dst[j], change(batch[j]));
          continue;
        }
        GOSZ_UNROLL
        for (int j = 0; j < kBatch; j++, src += pitch) batch[j] = load_if(j * s.lanes_z < left, src);
        GOSZ_UNROLL
        for (int j = 0; j < kBatch; j++) {
          if (j * s.lanes_z < left) put(dst[j], change(batch[j]));
        }
      }
    });
  }

  // Calls f with each of the thread's share of the loaded values.
  template <bool kIsSeeded, class F>
  GOSZ_DEVICE void revisit(F f) {
    const Shares s = whole;
    s.each(s.lanes, [&](u32 x, u32 y, u32 z) {
      GOSZ_NO_UNROLL
      for (Places p = places(x, y, z, s.lanes_z); z < s.nz; z += s.lanes_z, p = {p[1], p[2], p.step}) {
        if (!kIsSeeded || p.first >= start_of<T>(7, 1)) f(at(p.first));
      }
    });
  }

  // Writes the values that the tile owns: all of them as seeds, or to the array those that are not NaN here, clamped.
  template <bool kAsSeeds>
  GOSZ_DEVICE void store() {
    const Shares s = own;
    const Lattice<T> lattice = kAsSeeds ? in_seeds : in_array;
    const u64 pitch = u64(s.lanes_z) * lattice.pitch_z;
    const T low = kAsSeeds ? 0 : range.low, high = kAsSeeds ? 0 : range.high;
    s.each(s.lanes, [&](u32 x, u32 y, u32 z) {
      T* dst = lattice.at(x, y, z);
      Places src = places(x, y, z, s.lanes_z);
      const auto move = [&](int j) {
        const T value = at(src[j]);
        kAsSeeds ? void(*dst = value) : store_output_if(value == value, dst, lesser(greater(value, low), high));
        dst += pitch;
      };
      GOSZ_NO_UNROLL
      for (; z + 7 * s.lanes_z < s.nz; z += 8 * s.lanes_z, src = {src[8], src[9], src.step}) {
        GOSZ_UNROLL
        for (int j = 0; j < 8; j++) move(j);
      }
      GOSZ_NO_UNROLL
      for (; z < s.nz; z += s.lanes_z, src = {src[1], src[2], src.step}) move(0);
    });
  }

  // The neighbours along an axis of a point in cell number k, with NaN for those that the box lacks. The one before it
  // is at b.
  GOSZ_DEVICE Taps<T> neighbours(const Level<T>& level, u32 axis, u32 k, u32 b) {
    const u32 stride = level.strides[axis], last = level.last(axis);
    return {k > 0 ? at(b - stride) : T(NAN), at(b), k < last ? at(b + stride) : T(NAN),
            k + 1 < last ? at(b + 2 * stride) : T(NAN)};
  }

  // The spline through the neighbours that are usable.
  GOSZ_DEVICE T interpolate(u32 spline, const Taps<T>& n) const {
    return taps[spline][1 + (n.d == n.d)][n.a == n.a].apply({n.a == n.a ? n.a : n.b, n.b, n.c, n.d == n.d ? n.d : n.c});
  }

  // Blends the splines that remain at the edge of a mask. With none, it extrapolates.
  GOSZ_DEVICE T predict_at_edge(const Level<T>& level, u32 parity, u32 x, u32 y, u32 z) {
    const T* weights = work(level, parity).weights;
    const u32 cell = level.cell(x, y, z);
    T sum = 0, total = 0, guess = NAN;
    GOSZ_NO_UNROLL
    for (u32 odd = parity; odd; odd &= odd - 1) {
      const u32 axis = lowest_bit(odd);
      const Taps<T> n = neighbours(level, axis,
                                   axis == 0   ? x
                                   : axis == 1 ? y
                                               : z,
                                   cell + level.offsets[parity ^ 1 << axis]);
      const T value = interpolate(level.splines[axis], n), far = n.b == n.b ? n.a : n.d, near = n.b == n.b ? n.b : n.c;
      if (value == value) sum += weights[axis] * value, total += weights[axis];
      if (guess != guess) guess = far == far ? near + (near - far) * T(0.5) : near;
    }
    return total > 0 ? sum / total : guess == guess ? guess : 0;
  }

 private:
  // Where the points of a column lie, at even steps along z.
  struct Places {
    u32 first, second, step;
    GOSZ_DEVICE u32 operator[](u32 j) const { return (j % 2 ? second : first) + j / 2 * step; }
  };

  GOSZ_DEVICE Places places(u32 x, u32 y, u32 z, u32 dz) const {
    const Level<T>& finest = levels[0];
    const auto place = [&](u32 z) {
      return finest.cell(x / 2, y / 2, z / 2) + finest.offsets[x % 2 + y % 2 * 2 + z % 2 * 4];
    };
    return {place(z), place(z + dz), dz * finest.strides[2]};
  }

  GOSZ_DEVICE void describe_pass(const Pass& p, u32 finest, const short* codes, const u64 (&origin)[3],
                                 const Tuning& tuning) {
    const u32 shift = p.level - finest + 1, group = group_of(p.level);
    GOSZ_UNROLL
    for (int axis = 0; axis < 3; axis++) works[lane()].weights[axis] = tuning.weight<T>(group, p.odd, axis);
    works[lane()].codes = Lattice<short>::of(codes + p.start, p.counts[0], p.counts[1], origin[0] >> shift,
                                             origin[1] >> shift, origin[2] >> shift);
    works[lane()].level = u8(p.level - finest), works[lane()].parity = u8(p.odd);
    levels[p.level - finest].passes[p.odd] = u8(lane());
  }

  static GOSZ_DEVICE void describe_level(Level<T>& level, u32 finest, const u32 (&size)[3], u32 axes,
                                         const Tuning& tuning, double bound) {
    const u32 number = lane();
    u32 counts[3], halves[3], pitch = sizeof(T);
    GOSZ_UNROLL
    for (int axis = 0; axis < 3; axis++) {
      counts[axis] = ((size[axis] - 1) >> (number + 1)) + 1;
      level.odd_counts[axis] = u16((size[axis] - 1 + (1 << number)) >> (number + 1));
      level.strides[axis] = pitch << number;
      level.splines[axis] = tuning.splines[group_of(finest + number)][axis] % kSplines;
      halves[axis] = (pitch << number) / 2;
      pitch *= (size[axis] + 1) / 2;
    }
    GOSZ_UNROLL
    for (u32 parity = 0; parity < 8; parity++) {
      const u32 start = axes == 7   ? start_of<T>(7, parity)
                        : axes == 5 ? start_of<T>(5, parity)
                                    : start_of<T>(4, parity);
      level.offsets[parity] =
          u16(number ? parity % 2 * halves[0] + parity / 2 % 2 * halves[1] + parity / 4 * halves[2] : start);
    }
    level.cells = Shares::of(counts[0], counts[1], counts[2], 1, most_cells(axes));
    level.number = u8(finest + number);
    level.loop = Loop<T>::of(bound, tuning.divisor(finest + number));
  }
};

}  // namespace spline
}  // namespace gosz
