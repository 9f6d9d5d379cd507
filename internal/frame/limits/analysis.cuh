// Finds an array's range and the fill values that stand apart.
// The twin of internal/store/analysis, which gives the reasons.
#pragma once

#include "codec/limits.cuh"

namespace gosz {
namespace analysis {

// A multiprocessor has one large block, which leaves few lists to merge.
constexpr int kThreads = 1024, kWarps = kThreads / 32, kDepth = 32;
constexpr int kQuads = 4;  // that a thread loads at once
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
      for (int i = 0; i < kCount; i++) own = least(own, candidates[i]);
      if (!any_lane(own < last())) return;
      const T next = warp_least(own);
      u32 copies = 0;
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) {
        if (candidates[i] == next) copies++, candidates[i] = INFINITY;
      }
      copies = warp_sum(copies);
      const bool is_new = !any_lane(value == next);
      const u32 at = __popc(ballot(value < next)), count_below = from_below(count, 1);
      const T value_below = from_below(value, 1);
      if (is_new && lane() > at) value = value_below, count = count_below;
      if (lane() == at) value = next, count = lesser(copies + (is_new ? 0 : count), 2u);
    }
  }

  // Whether further copies of x would change nothing.
  GOSZ_DEVICE bool has_enough_of(T x) const { return any_lane(value == x && count == 2) | (x > last()); }

  // Returns how many entries are less than the lane's x, or kDepth - 1 if all are.
  GOSZ_DEVICE u32 find(T x) const {
    u32 at = 0;
    GOSZ_UNROLL
    for (u32 step = kDepth / 2; step; step /= 2) at += from_lane(value, at + step - 1) < x ? step : 0;
    return at;
  }

  // Adds these entries to one side of ends that are in shared memory. Each entry moves straight to its rank.
  GOSZ_DEVICE void merge_into(Ends& ends, u32 side) const {
    const End old = of(ends, side);
    const u32 in_old = old.find(value), in_own = find(old.value);
    const T match = from_lane(value, in_own), old_match = from_lane(old.value, in_old);
    const u32 more = from_lane(count, in_own), news = ballot(value < old_match);
    const u32 old_rank = lane() + __popc(match < old.value ? news : news & ((1u << in_own) - 1));
    const u32 rank = in_old + __popc(news & lanes_below());
    __syncwarp();
    if (old_rank < kDepth) {
      ends.values[side][old_rank] = old.value;
      ends.counts[side][old_rank] = lesser(old.count + (match == old.value ? more : 0), 2u);
    }
    if (value < old_match && rank < kDepth) ends.values[side][rank] = value, ends.counts[side][rank] = count;
    __syncwarp();
  }

  static GOSZ_DEVICE End of(const Ends& ends, u32 side) {
    return {T(ends.values[side][lane()]), ends.counts[side][lane()]};
  }

  // Another's values, which count for nothing here. Few candidates then need a place.
  static GOSZ_DEVICE End seeded_by(const Ends& ends, u32 side) { return {T(ends.values[side][lane()]), 0}; }

  GOSZ_DEVICE void store(Ends& ends, u32 side) const {
    ends.values[side][lane()] = value, ends.counts[side][lane()] = count;
  }
};

// Loops over a lane's values go by index. Over a range, they would leave the values in local memory.
template <class T, int kCount>
GOSZ_DEVICE void hide(T (&values)[kCount], T unwanted) {
  GOSZ_UNROLL
  for (int i = 0; i < kCount; i++) values[i] = values[i] == unwanted ? T(NAN) : values[i];
}

// Makes NaN of each value that is infinite or declared. The other codes count as data here, unless they stand apart.
template <class T, int kCount>
GOSZ_DEVICE void hide_declared(T (&values)[kCount], const Limits* declared, bool has_any = true) {
  GOSZ_UNROLL
  for (int i = 0; i < kCount; i++) values[i] = finite_or_nan(values[i]);
  if (!has_any) return;
  const double* fills = declared->values;
  GOSZ_NO_UNROLL
  for (u64 codes = declared->declared_codes; codes; codes &= codes - 1) hide(values, T(fills[lowest_bit(codes)]));
  GOSZ_NO_UNROLL
  for (u32 i = 0; i < declared->fill_count; i++) hide(values, T(fills[declared->code_count + i]));
}

// Sets ends to the warp's values, one from each lane, without NaN. They count for nothing.
template <class T>
GOSZ_DEVICE void sort_into(Ends& ends, T x) {
  End<T>().store(ends, 0), End<T>().store(ends, 1);
  bool is_first = x == x;
  GOSZ_UNROLL
  for (u32 k = 0; k < 32; k++) is_first &= (from_lane(x, k) != x) | (k >= lane());
  const T distinct = is_first ? x : T(NAN);
  u32 rank = 0;
  GOSZ_UNROLL
  for (u32 k = 0; k < 32; k++) rank += from_lane(distinct, k) < x;
  const u32 count = __popc(ballot(is_first));
  __syncwarp();
  if (is_first) ends.values[0][rank] = x, ends.values[1][count - 1 - rank] = -x;
}

// Merges so many lists, a power of two, into the first. Even warps take one side, and odd ones the other.
// The whole thread block must call it. It starts and ends with a barrier.
template <class T>
GOSZ_DEVICE void merge_lists(Ends* lists, u32 count) {
  __syncthreads();
  GOSZ_NO_UNROLL
  for (; count > 1; count /= 2) {
    const u32 list = warp() / 2, side = warp() % 2;
    if (warp() < count) End<T>::of(lists[list + count / 2], side).merge_into(lists[list], side);
    __syncthreads();
  }
}

// A warp's ends. No fill value lies within the fences, so only the extremes of the values there are kept.
// The whole warp must make each call.
template <class T>
class Tally {
  End<T> low, high;
  Range<T> fences, fenced = Range<T>::none();
  T repeated = NAN;  // a value outside the fences that both ends have enough of, which is most often a mask

  // A gap must be wider than what lies between the ends, so the fences move out with them.
  GOSZ_DEVICE void set_fences() {
    const Range<T> inner = {low.last(), -high.last()};
    fences = inner.low < inner.high ? inner.widened((inner.high - inner.low) * T(0.875)) : Range<T>::none();
  }

 public:
  GOSZ_DEVICE explicit Tally(const Ends& seeds) : low(End<T>::seeded_by(seeds, 0)), high(End<T>::seeded_by(seeds, 1)) {
    set_fences();
  }

  // It ignores NaN.
  template <int kCount>
  GOSZ_DEVICE void add(T (&values)[kCount]) {
    hide(values, repeated);
    Range<T> own = fenced;
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) own.add(values[i]);
    const bool has_lows = any_lane(own.low < fences.low), has_highs = any_lane(own.high > fences.high);
    if (!has_lows && !has_highs) {
      fenced = own;
      return;
    }
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) fenced.add(fences.holds(values[i]) ? values[i] : T(NAN));
    T beyond[kCount];
    if (has_lows) {
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) beyond[i] = values[i] < fences.low ? values[i] : T(INFINITY);
      low.add(beyond);
    }
    if (has_highs) {
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) beyond[i] = values[i] > fences.high ? -values[i] : T(INFINITY);
      high.add(beyond);
    }
    const T outermost = has_lows ? warp_least(own.low) : -warp_least(-own.high);
    if (low.has_enough_of(outermost) & high.has_enough_of(-outermost)) repeated = outermost;
    set_fences();
  }

  GOSZ_DEVICE void finish(Ends& ends) {
    const Range<T> all = fenced.of_warp();
    T lowest[1] = {lane() ? T(INFINITY) : all.low}, highest[1] = {lane() ? T(INFINITY) : -all.high};
    low.add(lowest);
    high.add(highest);
    low.store(ends, 0);
    high.store(ends, 1);
  }
};

// An array cut into a warp's batches, at addresses that suit whole quads.
template <class T>
struct Batches {
  static constexpr int kPerQuad = sizeof(Quad) / sizeof(T), kPerLane = kQuads * kPerQuad, kLength = 32 * kPerLane;
  const T* array;
  i64 n;

  GOSZ_DEVICE i64 skew() const { return u64(array) % sizeof(Quad) / sizeof(T); }
  GOSZ_DEVICE i64 count() const { return (skew() + n + kLength - 1) / kLength; }

  static GOSZ_DEVICE T element(const Quad& quad, int i) {
    if constexpr (sizeof(T) == 4) return bit_cast<T>(quad.w[i]);
    else return bit_cast<T>(quad.w[2 * i] | u64(quad.w[2 * i + 1]) << 32);
  }

  GOSZ_DEVICE void prefetch_whole(i64 batch) const {
    const i64 at = batch * kLength - skew() + lane() * kPerLane;
    if (u64(at) < u64(n)) prefetch(array + at);
  }

  // What lies outside the array is NaN.
  GOSZ_DEVICE void load(T (&values)[kPerLane], i64 batch) const {
    const i64 first = batch * kLength - skew();
    if (first >= 0 && first + kLength <= n) {
      GOSZ_UNROLL
      for (int q = 0; q < kQuads; q++) {
        const Quad quad = load_constant(reinterpret_cast<const Quad*>(array + first) + 32 * q + lane());
        GOSZ_UNROLL
        for (int i = 0; i < kPerQuad; i++) values[q * kPerQuad + i] = element(quad, i);
      }
      return;
    }
    GOSZ_UNROLL
    for (int i = 0; i < kPerLane; i++) {
      const i64 at = first + 32 * i + lane();
      values[i] = u64(at) < u64(n) ? load_constant(array + at) : T(NAN);
    }
  }
};

// Leaves each block's ends. It goes backwards, so that the cache then holds what an encoder reads first.
template <class T>
GOSZ_DEVICE void scan(const T* array, u64 n, const Limits* declared, Ends* blocks) {
  __shared__ Ends warps[kWarps];
  const bool has_declared = declared->declared_codes || declared->fill_count;
  const Batches<T> batches = {array, i64(n)};
  const i64 first = batches.count() - 1 - blockIdx.x * kWarps - from_lane(warp(), 0);

  // The seeds come from a small sample, the same in every block.
  T sample[1] = {n ? load_constant(array + __umul64hi(threadIdx.x * 0x9e3779b97f4a7c15ull, n)) : T(NAN)};
  hide_declared(sample, declared);
  // Not before the sample is here, which would queue behind these loads.
  if (any_lane(sample[0] == sample[0])) batches.prefetch_whole(first);
  sort_into(warps[warp()], sample[0]);
  merge_lists<T>(warps, kWarps);
  Tally<T> tally(warps[0]);
  __syncthreads();

  GOSZ_NO_UNROLL
  for (i64 batch = first; batch >= 0; batch -= gridDim.x * kWarps) {
    T values[Batches<T>::kPerLane];
    batches.load(values, batch);
    hide_declared(values, declared, has_declared);
    tally.add(values);
  }
  tally.finish(warps[warp()]);
  merge_lists<T>(warps, kWarps);
  if (warp() < 2) End<T>::of(warps[0], warp()).store(blocks[blockIdx.x], warp());
}

// Returns the ends of all the blocks of a scan, in shared memory. One whole thread block must call it.
template <class T>
GOSZ_DEVICE const Ends& merge_blocks(const Ends* blocks, u32 count) {
  constexpr u32 kLists = kWarps / 2;
  __shared__ Ends lists[kLists];
  const u32 list = warp() / 2, side = warp() % 2;
  const auto load = [&](u32 block) { return block < count ? End<T>::of(blocks[block], side) : End<T>(); };
  End<T> next = load(list + kLists);
  load(list).store(lists[list], side);
  GOSZ_NO_UNROLL
  for (u32 block = list + kLists; block < count; block += kLists) {
    const End<T> end = next;
    next = load(block + kLists);
    end.merge_into(lists[list], side);
  }
  merge_lists<T>(lists, kLists);
  return lists[0];
}

// The distinct values of both ends, from the least.
struct Outermost {
  double values[2 * kDepth];
  u64 repeats;
  int count;

  // One whole warp must call it.
  GOSZ_DEVICE void set(const Ends& ends, const Limits* limits) {
    // A zero loses its sign.
    const double low = 0 + ends.values[0][lane()], high = 0 - ends.values[1][lane()];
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
    static_assert(kWarps == kDepth);
    __shared__ u32 firsts[kWarps];
    for (;;) {
      const bool low_goes_first = count && fabs(values[taken_low]) >= fabs(values[count - 1 - taken_high]);
      const int low = warp(), high = lane();
      const u32 rank = (low + high) << 16 | (low_goes_first ? high : low) << 8 | low;
      u32 first = warp_min(stands_apart(taken_low, taken_high, low, high) ? rank : ~0u);
      __syncthreads();
      if (lane() == 0) firsts[warp()] = first;
      __syncthreads();
      first = warp_min(firsts[lane()]);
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
  __shared__ Outermost outer;
  const Ends& ends = merge_blocks<T>(blocks, count);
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
