// Finds an array's range and the fill values that stand apart. The twin of internal/store/analysis, which gives the reasons.
#pragma once

#include "codec/limits.cuh"

namespace gosz {
namespace analysis {

constexpr int kThreads = 256, kWarps = kThreads / 32, kDepth = 32, kBatch = 8, kMaxBlocks = 1024;
constexpr double kLoneFactor = 1000, kLargest = 0x1.fffffffffffffp1023;

// The least distinct values, and then the negatives of the greatest, with how often each occurs, up to twice.
struct Ends {
  double values[2][kDepth];
  u32 counts[2][kDepth];
};

// One end, with an entry in each lane. The whole warp must make each call.
template <class T>
struct End {
  T value = INFINITY;
  u32 count = 0;

  GOSZ_DEVICE T last() const { return from_lane(value, kDepth - 1); }

  // Takes each lane's candidates, which must not be NaN. Infinity stands for none.
  template <int kCount>
  GOSZ_DEVICE void add(T (&candidates)[kCount]) {
    GOSZ_NO_UNROLL
    for (;;) {
      T own = INFINITY;
      GOSZ_UNROLL
      for (const T x : candidates) own = least(own, x);
      if (!any_lane(own < last())) return;
      const T next = warp_least(own);
      u32 copies = 0;
      GOSZ_UNROLL
      for (T& x : candidates) copies += x == next, x = x == next ? T(INFINITY) : x;
      copies = warp_sum(copies);
      const bool is_new = !any_lane(value == next);
      const u32 at = __popc(ballot(value < next)), count_below = from_below(count, 1);
      const T value_below = from_below(value, 1);
      if (is_new && lane() > at) value = value_below, count = count_below;
      if (lane() == at) value = next, count = lesser(copies + (is_new ? 0 : count), 2u);
    }
  }

  GOSZ_DEVICE void merge(const Ends& other, u32 side) {
    const T x = T(other.values[side][lane()]);
    const u32 times = other.counts[side][lane()];
    T candidates[2] = {times > 0 ? x : T(INFINITY), times > 1 ? x : T(INFINITY)};
    add(candidates);
  }

  // Starts from another's values, which count for nothing here. Few candidates then need a place.
  GOSZ_DEVICE void seed(const Ends& other, u32 side) { value = T(other.values[side][lane()]), count = 0; }

  GOSZ_DEVICE void store(Ends& ends, u32 side) const {
    ends.values[side][lane()] = value, ends.counts[side][lane()] = count;
  }
};

// Makes NaN of each value that is infinite or declared. The other codes count as data here, unless they stand apart.
template <class T, int kCount>
GOSZ_DEVICE void hide_declared(T (&values)[kCount], const Limits* declared, bool has_any = true) {
  GOSZ_UNROLL
  for (T& x : values) x = finite_or_nan(x);
  if (!has_any) return;
  const auto hide = [&](u32 number) {
    const T fill = T(declared->values[number]);
    GOSZ_UNROLL
    for (T& x : values) x = x == fill ? T(NAN) : x;
  };
  GOSZ_NO_UNROLL
  for (u64 codes = declared->declared_codes; codes; codes &= codes - 1) hide(lowest_bit(codes));
  GOSZ_NO_UNROLL
  for (u32 i = 0; i < declared->fill_count; i++) hide(declared->code_count + i);
}

// Sets the seeds from a small sample, the same in every block. The whole thread block must call it.
template <class T>
GOSZ_DEVICE void find_seeds(Ends& seeds, const T* array, u64 n, const Limits* declared) {
  if (warp() < 2) {
    T sample[2 * kBatch];
    GOSZ_UNROLL
    for (u32 i = 0; i < 2 * kBatch; i++) {
      sample[i] = n ? load_constant(array + __umul64hi((32 * i + lane()) * 0x9e3779b97f4a7c15ull, n)) : T(NAN);
    }
    hide_declared(sample, declared);
    GOSZ_UNROLL
    for (T& x : sample) x = least(T(INFINITY), warp() ? -x : x);
    End<T> end;
    end.add(sample);
    end.store(seeds, warp());
  }
  __syncthreads();
}

// Leaves the block's ends at dst. The first two warps each merge one side of what every warp has put in `warps`.
template <class T>
GOSZ_DEVICE void merge_warps(Ends& dst, const Ends (&warps)[kWarps]) {
  __syncthreads();
  if (warp() >= 2) return;
  End<T> end;
  end.seed(warps[0], warp());
  GOSZ_NO_UNROLL
  for (const Ends& other : warps) end.merge(other, warp());
  end.store(dst, warp());
}

template <class T>
GOSZ_DEVICE void scan(const T* array, u64 n, const Limits* declared, Ends* blocks) {
  __shared__ Ends seeds, warps[kWarps];
  find_seeds(seeds, array, n, declared);
  End<T> low, high;
  low.seed(seeds, 0);
  high.seed(seeds, 1);
  // No fill value lies within the fences, so only the extremes of the values there are kept.
  Range<T> fences = {low.last(), -high.last()}, fenced = Range<T>::none();
  fences = fences.low < fences.high ? fences.widened((fences.high - fences.low) * T(0.875)) : Range<T>::none();

  const bool has_declared = declared->declared_codes || declared->fill_count;
  const u64 stride = u64(gridDim.x) * kBatch * kThreads;
  for (u64 first = u64(blockIdx.x) * kBatch * kThreads; first < n; first += stride) {
    T values[kBatch];
    GOSZ_UNROLL
    for (int i = 0; i < kBatch; i++) {
      const u64 at = first + i * kThreads + threadIdx.x;
      values[i] = at < n ? load_constant(array + at) : T(NAN);
    }
    hide_declared(values, declared, has_declared);
    Range<T> own = fenced;
    GOSZ_UNROLL
    for (const T x : values) own.add(x);
    if (!any_lane(own.low < fences.low || own.high > fences.high)) {
      fenced = own;
      continue;
    }
    T lows[kBatch], highs[kBatch];
    GOSZ_UNROLL
    for (int i = 0; i < kBatch; i++) {
      fenced.add(fences.holds(values[i]) ? values[i] : T(NAN));
      lows[i] = values[i] < fences.low ? values[i] : T(INFINITY);
      highs[i] = values[i] > fences.high ? -values[i] : T(INFINITY);
    }
    low.add(lows);
    high.add(highs);
  }
  fenced = fenced.of_warp();
  T lowest[1] = {lane() ? T(INFINITY) : fenced.low}, highest[1] = {lane() ? T(INFINITY) : -fenced.high};
  low.add(lowest);
  high.add(highest);
  low.store(warps[warp()], 0);
  high.store(warps[warp()], 1);
  merge_warps<T>(blocks[blockIdx.x], warps);
}

// Leaves at dst the ends of all the blocks of a scan, of which there are at most kMaxBlocks. Half of the warps take
// each side, and draw its values one at a time from the heads of all the lists.
// One whole thread block must call it. Synchronize before reading them.
template <class T>
GOSZ_DEVICE void merge_blocks(Ends& dst, const Ends* blocks, u32 count) {
  constexpr u32 kSideWarps = kWarps / 2, kSideThreads = 32 * kSideWarps, kLists = kMaxBlocks / kSideThreads;
  __shared__ T leasts[2][kWarps];
  __shared__ u32 copies[2][kWarps];
  const u32 side = warp() / kSideWarps;
  T heads[kLists];
  u32 times[kLists], taken[kLists] = {};
  const auto draw = [&](u32 list) {
    const u32 block = list * kSideThreads + threadIdx.x % kSideThreads;
    const bool has_more = block < count && taken[list] < kDepth;
    heads[list] = has_more ? T(blocks[block].values[side][taken[list]]) : T(INFINITY);
    times[list] = has_more ? blocks[block].counts[side][taken[list]++] : 0;
  };
  GOSZ_UNROLL
  for (u32 list = 0; list < kLists; list++) draw(list);
  End<T> end;
  GOSZ_NO_UNROLL
  for (u32 k = 0; k < kDepth; k++) {
    T own = INFINITY;
    GOSZ_UNROLL
    for (const T head : heads) own = least(own, head);
    own = warp_least(own);
    u32 own_copies = 0;
    GOSZ_UNROLL
    for (u32 list = 0; list < kLists; list++) own_copies += heads[list] == own ? times[list] : 0;
    own_copies = warp_sum(own_copies);
    if (lane() == 0) leasts[k % 2][warp()] = own, copies[k % 2][warp()] = own_copies;
    __syncthreads();
    const u32 other = side * kSideWarps + lane() % kSideWarps;
    const T next = warp_least(leasts[k % 2][other]);
    const u32 total = warp_sum(lane() < kSideWarps && leasts[k % 2][other] == next ? copies[k % 2][other] : 0);
    if (lane() == k) end.value = next, end.count = lesser(total, 2u);
    GOSZ_UNROLL
    for (u32 list = 0; list < kLists; list++) {
      if (heads[list] == next) draw(list);
    }
  }
  // dst may be one of the blocks.
  __syncthreads();
  if (warp() % kSideWarps == 0) end.store(dst, side);
}

// The distinct values of both ends, from the least.
struct Outermost {
  double values[2 * kDepth];
  u64 repeats;
  int count;

  // One whole warp must call it.
  GOSZ_DEVICE void set(const Ends& ends, const Limits* limits) {
    const double low = ends.values[0][lane()], high = -ends.values[1][lane()];
    // With few distinct values, the two ends overlap.
    const int lows = __popc(ballot(low < INFINITY)), highs = __popc(ballot(high > ends.values[0][kDepth - 1]));
    bool low_repeats = ends.counts[0][lane()] > 1, high_repeats = ends.counts[1][lane()] > 1;
    for (u32 i = 0; i < limits->code_count; i++) {
      low_repeats |= low == limits->values[i];
      high_repeats |= high == limits->values[i];
    }
    if (int(lane()) < lows) values[lane()] = low;
    if (int(lane()) < highs) values[lows + highs - 1 - lane()] = high;
    const u64 of_highs = u64(__brev(ballot(high_repeats))) >> (kDepth - highs) << lows;
    const u64 all = ballot(low_repeats) | of_highs;
    if (lane() == 0) repeats = all, count = lows + highs;
  }

  // Whether a gap sets the values from `start` up to `end` apart from the rest.
  GOSZ_DEVICE bool is_gap(int start, int end, double gap, const Range<double>& rest, bool is_rich) const {
    const bool some_repeat = repeats >> start << (64 - (end - start));
    const double low = values[start], high = values[end - 1];
    const bool looks_like_codes = gap > high - low && greater(-low, high) >= greater(-rest.low, rest.high);
    return gap > (rest.high - rest.low) * (some_repeat ? 1 : kLoneFactor) && (is_rich || looks_like_codes);
  }

  GOSZ_DEVICE bool stands_apart(int taken_low, int taken_high, int low, int high) const {
    const int last = count - 1 - high, left = last - low + 1;
    const bool cuts_low = low > taken_low, cuts_high = high > taken_high;
    if (low < taken_low || high < taken_high || left < 1 || !(cuts_low || cuts_high)) return false;
    const bool is_rich = count == 2 * kDepth || left > low + high;
    if (!is_rich && ((cuts_low && cuts_high) || (left == 1 && taken_low + taken_high))) return false;
    const Range<double> rest = {values[low], values[last]};
    if (cuts_low && !is_gap(taken_low, low, values[low] - values[low - 1], rest, is_rich)) return false;
    return !cuts_high || is_gap(last + 1, count - taken_high, values[last + 1] - values[last], rest, is_rich);
  }

  // Sets how many values at each end are fill values. The whole thread block must call it, and a thread tries each cut.
  GOSZ_DEVICE void cut_apart(int& taken_low, int& taken_high) const {
    __shared__ u32 firsts[kWarps];
    for (;;) {
      const bool low_goes_first = count && fabs(values[taken_low]) >= fabs(values[count - 1 - taken_high]);
      u32 first = ~0u;
      for (int low = warp(); low < kDepth; low += kWarps) {
        const int high = lane();
        const u32 rank = (low + high) << 16 | (low_goes_first ? high : low) << 8 | low;
        if (stands_apart(taken_low, taken_high, low, high)) first = lesser(first, rank);
      }
      first = warp_min(first);
      __syncthreads();
      if (lane() == 0) firsts[warp()] = first;
      __syncthreads();
      first = warp_min(firsts[lane() % kWarps]);
      if (first == ~0u) return;
      taken_low = u8(first), taken_high = (first >> 16) - taken_low;
    }
  }
};

GOSZ_DEVICE double step_down(double positive) { return bit_cast<double>(bit_cast<u64>(positive) - 1); }

// The twin of Report.Resolve.
GOSZ_DEVICE double resolve_bound(double fraction, double low, double high) {
  if (low >= high) return 0;
  const double scale = high - low > kLargest ? 2 : 1;
  high /= scale;
  low /= scale;
  double span = high - low;
  const double part = span - high;
  if ((high - (span - part)) - (low + part) < 0) span = step_down(span);
  double bound = fraction * span;
  if (bit_cast<i64>(fma(fraction, span, -bound)) < 0) bound = step_down(bound);
  return lesser(bound * scale, kLargest);
}

// Sets the limits in force from those declared, whose bound is relative. One whole thread block must call it.
template <class T>
GOSZ_DEVICE void resolve(Limits& in_force, const Limits& declared, const Ends* blocks, u32 count, bool detect) {
  __shared__ Ends ends;
  __shared__ Outermost outer;
  merge_blocks<T>(ends, blocks, count);
  __syncthreads();
  if (warp() == 0) outer.set(ends, &declared);
  __syncthreads();
  int low = 0, high = 0;
  if (detect) outer.cut_apart(low, high);
  if (threadIdx.x) return;
  u32 fill_count = declared.fill_count;
  for (int k = 0; k < low + high; k++) {
    const double fill = outer.values[k < low ? k : outer.count - high + k - low];
    const Fills codes = {declared.values, nullptr, declared.code_count, declared.code_count};
    if (!codes.has(fill)) in_force.values[declared.code_count + fill_count++] = fill;
  }
  in_force.fill_count = fill_count;
  in_force.likely_mask = low + high ? outer.values[low ? 0 : outer.count - 1] : declared.likely_mask;
  in_force.bound =
      outer.count ? resolve_bound(declared.bound, outer.values[low], outer.values[outer.count - 1 - high]) : 0;
}

}  // namespace analysis
}  // namespace gosz
