// The passes of alternating least squares over one batch of entries. cpu.go does the same work on the host.
//
// A segment is up to kThreads entries that share their index in one mode. Each kernel leaves a partial sum for each
// segment, and add_partials joins those in a fixed order. So a heavy row is spread over the device, and a run repeats.

#include "gpu/intrinsics.cuh"

namespace gosz {

constexpr int kThreads = 128;  // segmentLength in batch.go
constexpr int kMaxOrder = 8;
constexpr u32 kGroup = 64;  // groupLength in kernels.go

// The modes in the order of the core's axes: the slice mode, the middle modes, and the target. deviceView in Go.
struct View {
  u32 order;
  u32 middle_cells;  // the product of the middle modes' ranks
  u32 mode[kMaxOrder], rank[kMaxOrder];
  const double* factor[kMaxOrder];  // rows of kWidth values, padded with zeros
};

struct alignas(16) Pair {
  double first, second;
};

GOSZ_DEVICE u64 thread_number() { return u64(blockIdx.x) * kThreads + threadIdx.x; }

template <int kWidth>
GOSZ_DEVICE const double* factor_row(const View& view, u32 axis, const u32* coordinates) {
  return view.factor[axis] + u64(coordinates[view.mode[axis]]) * kWidth;
}

template <int kWidth>
GOSZ_DEVICE void add_scaled(double (&sum)[kWidth], double weight, const double* row) {
  GOSZ_UNROLL
  for (int r = 0; r < kWidth; r += 2) {
    const Pair pair = *reinterpret_cast<const Pair*>(row + r);
    sum[r] = fma(weight, pair.first, sum[r]);
    sum[r + 1] = fma(weight, pair.second, sum[r + 1]);
  }
}

// Adds to d the core, contracted with the entry's rows of every factor but the target's. The whole block must call it,
// with entries of one slice: the core is contracted with that slice's row once, a tile at a time.
template <int kWidth>
GOSZ_DEVICE void contract(double (&d)[kWidth], const View& view, const double* core, const u32* coordinates,
                          bool active) {
  __shared__ Pair tile_pairs[kWidth * kWidth / 2];
  double* tile = &tile_pairs[0].first;

  // A tile spans the last middle mode, whose row stays in registers. Order 2 has no such mode.
  const u32 inner_axis = view.order - 2;
  const u32 inner_rank = inner_axis ? view.rank[inner_axis] : 1;
  double inner[kWidth] = {};
  if (!inner_axis) {
    inner[0] = 1;
  } else if (active) {
    add_scaled(inner, 1, factor_row<kWidth>(view, inner_axis, coordinates));
  }

  const double* slice = factor_row<kWidth>(view, 0, coordinates);
  const u32 slice_rank = view.rank[0], tiles = view.middle_cells / inner_rank, tile_cells = inner_rank * kWidth;
  const u32 slice_cells = tiles * tile_cells;
  for (u32 t = 0; t < tiles; t++) {
    double weight = 1;
    u32 digits = t;
    for (int axis = int(inner_axis) - 1; axis > 0 && active; axis--) {
      weight *= factor_row<kWidth>(view, axis, coordinates)[digits % view.rank[axis]];
      digits /= view.rank[axis];
    }
    for (u32 cell = threadIdx.x; cell < tile_cells; cell += kThreads) {
      const double* column = core + t * tile_cells + cell;
      double sum = 0;
#pragma unroll 5
      for (u32 r = 0; r < slice_rank; r++) sum = fma(slice[r], column[r * slice_cells], sum);
      tile[cell] = sum;
    }
    __syncthreads();
    if (active) {
      // Beyond this width, d alone takes the registers.
#pragma unroll(kWidth <= 16 ? kWidth : 1)
      for (int q = 0; q < kWidth; q++) {
        if (q < inner_rank) add_scaled(d, weight * inner[q], tile + q * kWidth);
      }
    }
    __syncthreads();
  }
}

// A block takes a segment of the slice mode, and a thread an entry. For each entry it writes either the residual,
// or kWidth + 2 values: d, the scaled value and a zero.
template <int kWidth>
GOSZ_DEVICE void contract_entries(const View& view, const double* core, const u32* coordinates, const double* values,
                                  const u32* entries, const u32* starts, double scale, bool residual, double* out) {
  const u32 start = starts[blockIdx.x];
  const bool active = start + threadIdx.x < starts[blockIdx.x + 1];
  const u64 entry = entries[active ? start + threadIdx.x : start];
  coordinates += entry * view.order;
  double value = scale * values[entry];
  double d[kWidth] = {};
  contract(d, view, core, coordinates, active);
  if (!active) return;

  if (residual) {
    const Pair* row = reinterpret_cast<const Pair*>(factor_row<kWidth>(view, view.order - 1, coordinates));
    GOSZ_UNROLL
    for (int r = 0; r < kWidth; r += 2) {
      const Pair pair = row[r / 2];
      value = fma(-d[r + 1], pair.second, fma(-d[r], pair.first, value));
    }
    out[entry] = value;
    return;
  }
  Pair* pairs = reinterpret_cast<Pair*>(out + entry * (kWidth + 2));
  GOSZ_UNROLL
  for (int r = 0; r < kWidth; r += 2) pairs[r / 2] = {d[r], d[r + 1]};
  pairs[kWidth / 2] = {value, 0};
}

// Sums the normal equations of each segment of the target mode: the lower triangle by rows, and then the right side.
// A thread takes one of those rank + 1 rows.
template <int kWidth>
GOSZ_DEVICE void sum_rows(const double* contracted, const u32* entries, const u32* starts, u32 segments, u32 rank,
                          double* partials) {
  constexpr u32 kAhead = 6, kStride = kWidth + 2;
  const u32 segment = thread_number() / (rank + 1), row = thread_number() % (rank + 1);
  if (segment >= segments) return;
  const u32 own = row < rank ? row : kWidth, end = starts[segment + 1];
  double sum[kWidth] = {};
  for (u32 k = starts[segment]; k < end; k++) {
    // The entries lie in slice order, so each would otherwise be a wait for memory.
    prefetch(contracted + u64(entries[lesser(k + kAhead, end - 1)]) * kStride + own);
    const double* d = contracted + u64(entries[k]) * kStride;
    add_scaled(sum, d[own], d);
  }
  double* out = partials + u64(segment) * (rank * (rank + 3) / 2) + row * (row + 1) / 2;
  GOSZ_UNROLL
  for (int r = 0; r < kWidth; r++) {
    if (r <= row && r < rank) out[r] = sum[r];
  }
}

// Sums, for each segment of the slice mode, the residuals times the outer product of the other modes' rows.
// A thread takes one middle cell. The batch must be in the slice mode's order.
template <int kWidth>
GOSZ_DEVICE void sum_slices(const View& view, const u32* coordinates, const double* residuals, const u32* starts,
                            u32 segments, double* partials) {
  constexpr int kMaxMiddle = kMaxOrder - 2;
  const u32 order = view.order, segment = thread_number() / view.middle_cells;
  if (segment >= segments) return;
  u32 digits = thread_number() % view.middle_cells, modes[kMaxMiddle] = {};
  const double* columns[kMaxMiddle] = {};
  GOSZ_UNROLL
  for (int m = kMaxMiddle - 1; m >= 0; m--) {
    if (m + 2 < order) {
      modes[m] = view.mode[m + 1];
      columns[m] = view.factor[m + 1] + digits % view.rank[m + 1];
      digits /= view.rank[m + 1];
    }
  }
  const double* target = view.factor[order - 1];
  const u32 target_mode = view.mode[order - 1], end = starts[segment + 1];
  double sum[kWidth] = {};
  for (u32 entry = starts[segment]; entry < end; entry++) {
    const u32* at = coordinates + u64(entry) * order;
    const double* row = target + u64(at[target_mode]) * kWidth;
    double weight = residuals[entry];
    GOSZ_UNROLL
    for (int m = 0; m < kMaxMiddle; m++) {
      if (m + 2 >= order) break;
      weight *= columns[m][u64(at[modes[m]]) * kWidth];
    }
    add_scaled(sum, weight, row);
  }
  Pair* out = reinterpret_cast<Pair*>(partials + thread_number() * kWidth);
  GOSZ_UNROLL
  for (int r = 0; r < kWidth; r += 2) out[r / 2] = {sum[r], sum[r + 1]};
}

// Multiplies the sums of sum_slices by their slices' rows, and adds each group's into an array like the core.
template <int kWidth>
GOSZ_DEVICE void expand_slices(const View& view, const double* slices, const u32* rows, u32 segments,
                               double* partials) {
  const u32 cells = view.middle_cells * kWidth, rank = view.rank[0];
  const u32 group = thread_number() / cells, cell = thread_number() % cells;
  if (group * kGroup >= segments) return;
  const double* factor = view.factor[0];
  const u32 end = lesser(group * kGroup + kGroup, segments);
  double sum[kWidth] = {};
#pragma unroll 4
  for (u32 s = group * kGroup; s < end; s++) {
    add_scaled(sum, slices[u64(s) * cells + cell], factor + u64(rows[s]) * kWidth);
  }
  GOSZ_UNROLL
  for (int r = 0; r < kWidth; r++) {
    if (r < rank) partials[(u64(group) * rank + r) * cells + cell] = sum[r];
  }
}

// Returns the first of the sorted rows from `start` up to `end` that is past `row`, or else `end`.
GOSZ_DEVICE u32 end_of_row(const u32* rows, u32 row, u32 start, u32 end) {
  if (!rows) return end;
  if (start == end || rows[start] != row) return start;
  while (start < end) {
    const u32 middle = (start + end) / 2;
    if (rows[middle] == row) {
      start = middle + 1;
    } else {
      end = middle;
    }
  }
  return end;
}

#define GOSZ_KERNEL extern "C" __global__ __launch_bounds__(kThreads) void

// Adds the partial sums of each row into `sums`, which holds row_count rows from first_row on. Without `rows`, all are
// of row 0. It takes two launches: the first joins a row's partials within each group, and the last joins the groups.
GOSZ_KERNEL add_partials(double* partials, const u32* rows, u64 count, u64 cells, u64 first_row, u64 row_count,
                         double* sums, u64 is_last) {
  const u32 s = thread_number() / cells, cell = thread_number() % cells;
  if (s >= count) return;
  const u32 row = rows ? rows[s] : 0, next_group = s / kGroup * kGroup + kGroup;
  const bool starts_row = s == 0 || (rows && rows[s - 1] != row);
  if (row - first_row >= row_count || !(starts_row || (!is_last && s % kGroup == 0))) return;

  const u32 end = end_of_row(rows, row, s + 1, is_last ? u32(count) : lesser(next_group, u32(count)));
  const u32 step = is_last ? kGroup : 1;
  double sum = partials[s * cells + cell];
#pragma unroll 8
  for (u32 t = is_last ? next_group : s + 1; t < end; t += step) sum += partials[t * cells + cell];
  if (is_last) {
    sums[(row - first_row) * cells + cell] += sum;
  } else if (end > s + 1) {
    partials[s * cells + cell] = sum;
  }
}

// Leaves the sum of squares of every gridDim.x * kThreads-th residual in each thread's partial.
GOSZ_KERNEL sum_squares(const double* residuals, u64 count, double* partials) {
  double sum = 0;
#pragma unroll 8
  for (u64 i = thread_number(); i < count; i += gridDim.x * kThreads) sum = fma(residuals[i], residuals[i], sum);
  partials[thread_number()] = sum;
}

// One set for each of `widths` in plan.go.
#define GOSZ_TUCKER_KERNELS(W)                                                                                         \
  GOSZ_KERNEL contract_##W(const View* view, const double* core, const u32* coordinates, const double* values,         \
                           const u32* entries, const u32* starts, u64 scale, u64 residual, double* out) {              \
    contract_entries<W>(*view, core, coordinates, values, entries, starts, bit_cast<double>(scale), residual, out);    \
  }                                                                                                                    \
  GOSZ_KERNEL sum_rows_##W(const double* contracted, const u32* entries, const u32* starts, u64 segments, u64 rank,    \
                           double* partials) {                                                                         \
    sum_rows<W>(contracted, entries, starts, segments, rank, partials);                                                \
  }                                                                                                                    \
  GOSZ_KERNEL sum_slices_##W(const View* view, const u32* coordinates, const double* residuals, const u32* starts,     \
                             u64 segments, double* partials) {                                                         \
    sum_slices<W>(*view, coordinates, residuals, starts, segments, partials);                                          \
  }                                                                                                                    \
  GOSZ_KERNEL expand_slices_##W(const View* view, const double* slices, const u32* rows, u64 segments,                 \
                                double* partials) {                                                                    \
    expand_slices<W>(*view, slices, rows, segments, partials);                                                         \
  }

GOSZ_TUCKER_KERNELS(4)
GOSZ_TUCKER_KERNELS(8)
GOSZ_TUCKER_KERNELS(10)
GOSZ_TUCKER_KERNELS(16)
GOSZ_TUCKER_KERNELS(32)
GOSZ_TUCKER_KERNELS(50)

}  // namespace gosz
