// A tile and its far faces in shared memory. The twin of box.go.
// The whole block must call locate, load and store.
#pragma once

#include "stage/quantize/loop.cuh"
#include "stage/spline/grid.cuh"

namespace gosz {
namespace spline {

// How the threads share a small lattice: a lane for each column and each of `lanes_z` interleaved planes.
struct alignas(16) Shares {
  u32 lanes, lanes_z, nz, nx;
  u32 ny, reciprocal_x, reciprocal_y;

  // A thread gets about `run` points or more, to pay for its setting out, and at most 32.
  static GOSZ_DEVICE Shares of(u32 nx, u32 ny, u32 nz, u32 run) {
    const u32 lanes_z = greater(lesser(kThreads / greater(nx * ny, 1u), nz / run), greater((nz + 31) / 32, 1u));
    return {nz ? nx * ny * lanes_z : 0, lanes_z, nz, nx, ny, (1u << 31) / greater(nx, 1u) + 1, (1u << 31) / greater(ny, 1u) + 1};
  }

  // Calls f with the coordinates of point number i, in C order.
  template <class F>
  GOSZ_DEVICE auto split(u32 i, F f) const {
    const u32 row = __umulhi(2 * i, reciprocal_x), z = __umulhi(2 * row, reciprocal_y);
    return f(i - row * nx, row - z * ny, z);
  }

  // Where point number i lies in device memory.
  template <class L>
  GOSZ_DEVICE auto find(const L& lattice, u32 i) const { return split(i, [&](u32 x, u32 y, u32 z) { return lattice.at(x, y, z); }); }

  // Calls f with the first point of each of the thread's lanes.
  template <class F>
  GOSZ_DEVICE void each(u32 thread, F f) const {
    GOSZ_NO_UNROLL
    for (u32 i = thread; i < lanes; i += kThreads) split(i, f);
  }
};

// A lattice of elements in device memory.
template <class E>
struct alignas(16) Lattice {
  E* origin;
  u32 pitch_y, pitch_z;

  // A lattice within an array that is nx wide and ny high.
  static GOSZ_DEVICE Lattice of(const E* array, u64 nx, u64 ny, u64 x, u64 y, u64 z) {
    return {const_cast<E*>(array) + (z * ny + y) * nx + x, u32(nx), u32(nx * ny)};
  }

  GOSZ_DEVICE E* at(u32 x, u32 y, u32 z) const { return origin + (u64(z) * pitch_z + u64(y) * pitch_y + x); }
};

// What a pass is in one box.
template <class T>
struct Work {
  Shares shares;
  Lattice<short> codes;
  u32 odd, level, first, is_phase_start;
  u32 strides[3], lasts[3];  // in bytes to a nearest neighbour, and the number of the last neighbour along the axis
  u32 splines[3];
  T weights[3];              // those of the odd axes add up to one
  Loop<T> loop;
};

template <class T>
struct alignas(4 * sizeof(T)) Taps {
  T a, b, c, d;

  static GOSZ_DEVICE Taps of(u32 spline, bool has_a, u32 after) {
    if (!after) return {T(has_a ? -0.5 : 0), T(has_a ? 1.5 : 1), 0, 0};
    const bool has_d = after > 1;
    const double t = tension(spline) * (has_a && has_d ? 1 : 2), before_t = has_a ? t : 0, after_t = has_d ? t : 0;
    return {T(-before_t), T(0.5 + 2 * before_t - after_t), T(0.5 + 2 * after_t - before_t), T(-after_t)};
  }

  GOSZ_DEVICE T apply(const Taps& values) const { return (a * values.a + d * values.d) + (b * values.b + c * values.c); }
};

template <class T>
struct Box {
  static constexpr u32 kCapacity = (sizeof(T) == 4 ? 33 : 17) * 17 * 17;

  T values[kCapacity];            // NaN where a point must not serve as a neighbour
  Taps<T> taps[kSplines][3][2];   // by the neighbours after a point, up to two, and by whether it has two before
  Work<T> work[kMaxPasses];
  Shares whole, own;              // own leaves out the faces that other tiles own
  Lattice<T> in_array;
  u32 passes;

  GOSZ_DEVICE T& at(u32 bytes) { return *reinterpret_cast<T*>(reinterpret_cast<char*>(values) + bytes); }

  // A thread works out each pass. It holds a barrier.
  GOSZ_DEVICE void locate(const T* array, const short* codes, const Grid& grid, u32 index, const Tuning& tuning, double bound) {
    if (warp() < 3) {
      u64 origin[3];
      u32 size[3], owned[3];
      GOSZ_UNROLL
      for (int axis = 0; axis < 3; axis++) {
        const u32 count = grid.tile_counts[axis], cells = 1 << grid.tile_bits[axis], k = axis < 2 ? index % count : index;
        origin[axis] = u64(k) * cells;
        size[axis] = u32(lesser<u64>(cells + 1, grid.extents[axis] - origin[axis]));
        owned[axis] = k == count - 1 ? size[axis] : cells;
        index /= count;
      }
      if (warp() == 0 && lane() < grid.pass_count) describe(work[lane()], codes, grid, origin, size, tuning);
      if (warp() == 1 && lane() < grid.pass_count) work[lane()].loop = Loop<T>::of(bound, tuning.divisor(grid.passes[lane()].level));
      if (warp() == 2 && lane() < 2) (lane() ? own : whole) = Shares::of(lane() ? owned[0] : size[0], lane() ? owned[1] : size[1], lane() ? owned[2] : size[2], 8);
      if (warp() == 2 && lane() == 0) {
        passes = grid.pass_count;
        in_array = Lattice<T>::of(array, grid.extents[0], grid.extents[1], origin[0], origin[1], origin[2]);
      }
    } else if (warp() == 3 && lane() < kSplines * 6) {
      taps[lane() / 6][lane() / 2 % 3][lane() % 2] = Taps<T>::of(lane() / 6, lane() % 2, lane() / 2 % 3);
    }
    __syncthreads();
  }

  static GOSZ_DEVICE T usable(T x, const Fills& fills) { return fabs(x) < T(INFINITY) && !fills.has(x) ? x : T(NAN); }

  // Synchronize before reading the values.
  GOSZ_DEVICE void load(const Fills& fills) {
    constexpr int kBatch = 17;
    const Shares s = whole;
    const Lattice<T> lattice = in_array;
    const u32 step = s.lanes_z * s.nx * s.ny, count = s.nx * s.ny * s.nz;
    const u64 pitch = u64(s.lanes_z) * lattice.pitch_z;
    s.each(threadIdx.x, [&](u32 x, u32 y, u32 z) {
      const T* src = lattice.at(x, y, z);
      const u32 start = (z * s.ny + y) * s.nx + x;
      T* dst = values + start;
      GOSZ_NO_UNROLL
      for (int left = s.nz - z; left > 0; left -= kBatch * s.lanes_z) {
        T batch[kBatch];
        if (left > int((kBatch - 1) * s.lanes_z)) {
          GOSZ_UNROLL
          for (int j = 0; j < kBatch; j++, src += pitch) batch[j] = load_constant(src);
          GOSZ_UNROLL
          for (int j = 0; j < kBatch; j++, dst += step) *dst = usable(batch[j], {});
        } else {
          GOSZ_UNROLL
          for (int j = 0; j < kBatch; j++, src += pitch) batch[j] = load_if(j * s.lanes_z < left, src);
          GOSZ_UNROLL
          for (int j = 0; j < kBatch; j++, dst += step) {
            if (j * s.lanes_z < left) *dst = usable(batch[j], {});
          }
        }
      }
      GOSZ_NO_UNROLL
      for (u32 i = start; fills.count && i < count; i += step) values[i] = usable(values[i], fills);
    });
  }

  // Writes the values that the tile owns, but not those that are NaN here.
  GOSZ_DEVICE void store() const {
    const Shares s = own;
    const Lattice<T> lattice = in_array;
    const u32 nx = whole.nx, ny = whole.ny, step = s.lanes_z * nx * ny;
    const u64 pitch = u64(s.lanes_z) * lattice.pitch_z;
    s.each(threadIdx.x, [&](u32 x, u32 y, u32 z) {
      T* dst = lattice.at(x, y, z);
      const T* src = values + (z * ny + y) * nx + x;
      const auto move = [&] {
        store_output_if(*src == *src, dst, *src);
        src += step, dst += pitch;
      };
      GOSZ_NO_UNROLL
      for (; z + 7 * s.lanes_z < s.nz; z += 8 * s.lanes_z) {
        GOSZ_UNROLL
        for (int j = 0; j < 8; j++) move();
      }
      GOSZ_NO_UNROLL
      for (; z < s.nz; z += s.lanes_z) move();
    });
  }

  // Where a point of a pass lies in the box, in bytes.
  static GOSZ_DEVICE u32 point(const Work<T>& w, u32 x, u32 y, u32 z) {
    return w.first + 2 * (x * w.strides[0] + y * w.strides[1] + z * w.strides[2]);
  }

  // The neighbours of the point at p, which is number k along an axis, with NaN for those that the box lacks.
  GOSZ_DEVICE Taps<T> neighbours(const Work<T>& w, u32 axis, u32 k, u32 p) {
    const u32 stride = w.strides[axis], last = w.lasts[axis];
    return {k > 0 ? at(p - 3 * stride) : T(NAN), at(p - stride), k < last ? at(p + stride) : T(NAN), k + 1 < last ? at(p + 3 * stride) : T(NAN)};
  }

  // The spline through the neighbours that are usable.
  GOSZ_DEVICE T interpolate(u32 spline, const Taps<T>& n) const {
    return taps[spline][1 + (n.d == n.d)][n.a == n.a].apply({n.a == n.a ? n.a : n.b, n.b, n.c, n.d == n.d ? n.d : n.c});
  }

  // Blends the splines that remain at the edge of a mask. With none, it extrapolates.
  GOSZ_DEVICE T predict_at_edge(const Work<T>& w, u32 x, u32 y, u32 z) {
    if (!w.odd) return NAN;
    const u32 p = point(w, x, y, z);
    T sum = 0, total = 0, guess = NAN;
    GOSZ_NO_UNROLL
    for (u32 odd = w.odd; odd; odd &= odd - 1) {
      const u32 axis = lowest_bit(odd), k = axis == 0 ? x : axis == 1 ? y : z;
      const Taps<T> n = neighbours(w, axis, k, p);
      const T value = interpolate(w.splines[axis], n), far = n.b == n.b ? n.a : n.d, near = n.b == n.b ? n.b : n.c;
      if (value == value) sum += w.weights[axis] * value, total += w.weights[axis];
      if (guess != guess) guess = far == far ? near + (near - far) * T(0.5) : near;
    }
    return total > 0 ? sum / total : guess == guess ? guess : 0;
  }

 private:
  static GOSZ_DEVICE void describe(Work<T>& w, const short* codes, const Grid& grid, const u64 (&origin)[3], const u32 (&size)[3],
                                   const Tuning& tuning) {
    const Pass &p = grid.passes[lane()], &before = grid.passes[lane() ? lane() - 1 : 0];
    const u32 shift = p.level + 1, group = group_of(p.level);
    u32 counts[3], pitch = sizeof(T), first = 0, total = 0;
    GOSZ_UNROLL
    for (int axis = 0; axis < 3; axis++) total += p.odd >> axis & 1 ? tuning.weights[group][axis] : 0;
    GOSZ_UNROLL
    for (int axis = 0; axis < 3; axis++) {
      counts[axis] = (size[axis] - p.first(axis) + (1 << shift) - 1) >> shift;
      w.lasts[axis] = (size[axis] - 1) >> shift;
      w.strides[axis] = pitch << p.level;
      w.splines[axis] = tuning.splines[group][axis] % kSplines;
      w.weights[axis] = T(tuning.weights[group][axis]) / T(greater(total, 1u));
      first += p.first(axis) * pitch;
      pitch *= size[axis];
    }
    w.shares = Shares::of(counts[0], counts[1], counts[2], 1);
    w.odd = p.odd;
    w.level = p.level;
    w.first = first;
    w.is_phase_start = lane() == 0 || before.level != p.level || __popc(before.odd) != __popc(p.odd);
    w.codes = Lattice<short>::of(codes + p.start, p.counts[0], p.counts[1], origin[0] >> shift, origin[1] >> shift, origin[2] >> shift);
  }
};

}  // namespace spline
}  // namespace gosz
