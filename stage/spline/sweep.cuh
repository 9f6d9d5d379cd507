// Predicts each point of a box, coarse to fine.
//
// A thread keeps to one column and marches along z, so all that depends on x and y is worked out once. The loops are kept
// small, since warps run different ones side by side and must share the instruction cache: a point that needs more than
// the common case is put off until its column is done.
#pragma once

#include "stage/scan/scan.cuh"
#include "stage/spline/box.cuh"

namespace gosz {
namespace spline {

// A spline that assumes every neighbour in the box is usable. The nearest one stands in for those that the box lacks.
template <class T>
struct Line {
  Taps<T> taps;
  int a, b, c, d;  // from the point, in bytes

  GOSZ_DEVICE Line(const Box<T>& box, const Work<T>& w, int axis, u32 k) {
    const u32 after = lesser(w.lasts[axis] - k, 2u);
    const int stride = w.strides[axis];
    taps = box.taps[w.splines[axis]][after][k > 0];
    b = -stride;
    a = b - 2 * stride * lesser(k, 1u);
    c = b + 2 * stride * lesser(after, 1u);
    d = b + 2 * stride * after;
  }

  GOSZ_DEVICE T apply(Box<T>& box, u32 p) const { return taps.apply({box.at(p + a), box.at(p + b), box.at(p + c), box.at(p + d)}); }
};

// Returns a bit for each point that step put off, with the last point lowest.
template <u32 kOdd, class T, class Step>
GOSZ_DEVICE u32 march(Box<T>& box, const Work<T>& w, u32 x, u32 y, u32 z, u32 p, Step& step) {
  const Line<T> along_x(box, w, 0, x), along_y(box, w, 1, y);
  const T weights[3] = {w.weights[0], w.weights[1], w.weights[2]};
  const u32 dz = w.shares.lanes_z, nz = w.shares.nz, stride = w.strides[2], last = w.lasts[2];
  const Taps<T>* z_taps = box.taps[w.splines[2]][0];
  const int lowest = p - (2 * z + 1) * stride, highest = lowest + 2 * last * stride;
  u32 put_off = 0;
  GOSZ_NO_UNROLL
  do {
    T sum = NAN;
    const auto add = [&](int axis, T value) {
      sum = kOdd == 1 << axis ? value : kOdd % (1 << axis) ? sum + weights[axis] * value : weights[axis] * value;
    };
    step.begin(z + dz < nz);
    if constexpr (kOdd & 1) add(0, along_x.apply(box, p));
    if constexpr (kOdd & 2) add(1, along_y.apply(box, p));
    if constexpr (kOdd & 4) {
      add(2, z_taps[2 * lesser(last - z, 2u) + lesser(z, 1u)].apply(
                 {box.at(greater(int(p - 3 * stride), lowest)), box.at(p - stride), box.at(lesser(int(p + stride), highest)),
                  box.at(lesser(int(p + 3 * stride), highest))}));
    }
    put_off = 2 * put_off + !step.finish(box.at(p), sum);
    z += dz, p += 2 * dz * stride;
  } while (z < nz);
  return put_off;
}

// The whole block must call it. It starts with a barrier, and holds one before each phase.
//
// start(loop, code, pitch, exists) returns the step for a column, whose first code and whose pitch between codes are given.
// For each point in turn, step.begin(more) is called, and then step.finish(value, predicted), which returns false to put
// the point off. predicted is NaN where a neighbour is not usable. step.redo(value, code, at_edge) gets the points put off.
template <class T, class Start>
GOSZ_DEVICE void sweep(Box<T>& box, Start start) {
  if (box.passes == 0) return;
  // The passes take the warps in turn, so those of a phase run side by side. Lane p works that out for pass p.
  const u32 warps = lane() < box.passes ? (box.work[lane()].shares.lanes + 31) / 32 : 0;
  const u32 turn = (warp() + warps - scan::warp_inclusive(warps)) % kWarps;
  const u32 starts = ballot(lane() < box.passes && box.work[lane()].is_phase_start);
  u32 left = ballot(turn < warps), round = 0, barriers = 0;
  GOSZ_NO_UNROLL
  for (;;) {
    // A warp sets out for its next columns before it waits for their phase. With none left, it waits for the last phase.
    const u32 pass = left ? lowest_bit(left) : box.passes - 1;
    const Work<T>& w = box.work[pass];
    const u32 first = 32 * from_lane(turn, pass) + round * kThreads, lanes = left ? w.shares.lanes : 0;
    u32 x = 0, y = 0, z = 0;
    const bool has_column = first + lane() < lanes;
    if (has_column) w.shares.split(first + lane(), [&](u32 kx, u32 ky, u32 kz) { x = kx, y = ky, z = kz; });
    auto step = start(w.loop, w.codes.at(x, y, z), u64(w.shares.lanes_z) * w.codes.pitch_z, has_column);
    const u32 p = box.point(w, x, y, z);
    GOSZ_NO_UNROLL
    for (const u32 due = __popc(starts << (31 - pass)); barriers < due; barriers++) __syncthreads();
    if (!left) return;
    round = first + kThreads < lanes ? round + 1 : 0;
    if (!round) left &= left - 1;
    if (has_column) {
      u32 put_off;
      switch (w.odd) {
        case 0: put_off = march<0>(box, w, x, y, z, p, step); break;
        case 1: put_off = march<1>(box, w, x, y, z, p, step); break;
        case 2: put_off = march<2>(box, w, x, y, z, p, step); break;
        case 3: put_off = march<3>(box, w, x, y, z, p, step); break;
        case 4: put_off = march<4>(box, w, x, y, z, p, step); break;
        case 5: put_off = march<5>(box, w, x, y, z, p, step); break;
        case 6: put_off = march<6>(box, w, x, y, z, p, step); break;
        default: put_off = march<7>(box, w, x, y, z, p, step);
      }
      GOSZ_NO_UNROLL
      for (; put_off; put_off &= put_off - 1) {
        const u32 dz = w.shares.lanes_z, k = z + ((w.shares.nz - 1 - z) / dz - lowest_bit(put_off)) * dz;
        step.redo(box.at(box.point(w, x, y, k)), w.codes.at(x, y, k), [&] { return box.predict_at_edge(w, x, y, k); });
      }
    }
  }
}

}  // namespace spline
}  // namespace gosz
