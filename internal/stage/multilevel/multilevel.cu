// The multilevel predictor's kernels. A thread block takes a stream's share of a pass.
// The twin of multilevel.go and sweep.go.

#include "internal/stage/multilevel/fit.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kPartlyMasked = 1, kWhollyMasked = 31, kFillLen = 1024;

// Small thread blocks let a large GPU hold all the streams at once.
constexpr u32 kSweepThreads = 128, kSweepWarps = kSweepThreads / 32;

// A thread predicts so many points at once, which spreads the cost of each tap's weight and distances.
constexpr u32 kPerThread = 4, kBatchLen = kPerThread * kSweepThreads;

// The scratch memory of a sweep: the decoder of each stream, and then the lattices.
template <class T>
struct Lattices {
  static_assert(sizeof(ans::Decoder<Bits<T>>) <= 48, "decoderSize in device.go");
  const interleaved::Call& call;
  const Grid& grid = grid_of(call);
  T* const values = reinterpret_cast<T*>(static_cast<u8*>(call.scratch) + 32 * 48 * u64(call.plan->streams));
  u16* const sizes = reinterpret_cast<u16*>(values + grid.cells);

  GOSZ_DEVICE ans::Decoder<Bits<T>>& decoder() const {
    return static_cast<ans::Decoder<Bits<T>>*>(call.scratch)[32 * blockIdx.x + lane()];
  }

  // Sets the margins of a lattice, or all of an even one from the level above. So many thread blocks must call it.
  GOSZ_DEVICE void fill(u32 number, u32 parity, u32 blocks) const {
    const Level& l = grid.levels[number];
    const bool is_seeded = parity == 0 && number > 0;
    const u32 width = l.padded[0], runs = (width + kFillLen - 1) / kFillLen;
    const u32 margin = l.margins[0], inside = ((l.extents[0] - 1 - (parity & 1)) >> grid.halves[0]) + 1;
    const auto place_of = [&](u32 axis, u32 cell) {
      const int place = int(((cell - l.margins[axis]) << grid.halves[axis]) + (parity >> axis & 1));
      return mirror(place, l.extents[axis]) >> (is_seeded ? grid.halves[axis] : 0);
    };
    // The level above keeps its even and its odd points apart.
    const Level& source = grid.levels[number - is_seeded];
    const u32 shift = grid.halves[0], to_odd = is_seeded && shift ? source.cells : 0, tasks = l.cells / width * runs;
    const auto copy = [&](u32 start, u32 from, u32 x) {
      const u32 place = place_of(0, x), cell = from + (place >> shift) + (place & 1) * to_odd;
      values[start + x] = values[cell], sizes[start + x] = sizes[cell];
    };
    // A lane finds a run of a row. Most rows need only their ends, and the warp copies the others together.
    // The rows that a warp takes lie far apart, since those that need copying come in bunches.
    const u32 warps = blocks * kSweepWarps;
    for (u32 first_task = blockIdx.x * kSweepWarps + warp(); first_task < tasks; first_task += 32 * warps) {
      const u32 task = first_task + lane() * warps, row = lesser(task, tasks - 1) / runs;
      const u32 first = task % runs * kFillLen, start = l.lattice(parity) + row * width;
      u32 places[kRank] = {parity & 1};
      GOSZ_UNROLL
      for (u32 axis = 1, left = row; axis < kRank; left /= l.padded[axis++]) {
        places[axis] = place_of(axis, left % l.padded[axis]);
      }
      const u32 from = grid.cell(source, places);
      if (task < tasks && from == start + margin && first == 0) {
        for (u32 k = 0; k < width - inside; k++) copy(start, from, k < margin ? k : k + inside);
      }
      for (u32 owners = ballot(task < tasks && from != start + margin); owners; owners &= owners - 1) {
        const u32 owner = lowest_bit(owners), its_first = from_lane(first, owner);
        const u32 its_start = from_lane(start, owner), its_from = from_lane(from, owner);
        for (u32 x = its_first + lane(); x < lesser(its_first + kFillLen, width); x += 32) copy(its_start, its_from, x);
      }
    }
  }
};

template <class T>
struct alignas(16) Tap {
  int before, after;
  T weight;
};

// What a thread block keeps of its pass.
template <class T>
struct Shared {
  Tap<T> taps[kMaxCandidates];
  Tap<u32> size_taps[kSizeTaps];
  u32 tap_count, first_index;
  u32 counts[kRank], pitches[kRank], strides[kRank];

  // The whole thread block must call it, and synchronize before it uses the result.
  GOSZ_DEVICE void load(const Grid& grid, const Pass& p) {
    const Level& l = grid.levels[p.level];
    if (warp() == 0) {
      const u32 k = lane(), used = ballot(k < p.candidates && (k == 0 || p.filter.weights[k]));
      if (used >> k & 1) {
        const T weight = T(p.filter.weights[k]) / (1 << fit::kWeightBits);
        taps[__popc(used & lanes_below())] = {p.distances[k][0], p.distances[k][1], weight};
      }
      if (k < kSizeTaps) size_taps[k] = {p.distances[k][0], p.distances[k][1], p.size_weights[k]};
      if (k == 0) tap_count = __popc(used);
    } else if (warp() == 1) {
      const u32 axis = lane() % kRank, first = warp_sum(lane() < kRank && p.parity >> axis & 1 ? l.strides[axis] : 0);
      if (lane() >= kRank) return;
      counts[axis] = p.counts[axis], pitches[axis] = l.pitches[axis];
      strides[axis] = l.strides[axis] << grid.halves[axis];
      if (axis == 0) first_index = first;
    }
  }
};

// The number in its batch of a thread's point. A warp's points follow one another.
GOSZ_DEVICE u32 in_batch(u32 j) { return 32 * (kPerThread * warp() + j) + lane(); }

// A thread's points of a batch.
template <class T>
struct Points {
  u32 cells[kPerThread], indices[kPerThread], mean_sizes[kPerThread] = {}, contexts[kPerThread] = {};
  T predicted[kPerThread] = {};

  // A point past the pass's end repeats the last. The whole warp must call it.
  GOSZ_DEVICE Points(const Lattices<T>& lattices, const Shared<T>& shared, const Pass& p, u32 first) {
    const u32 x = locate(0, shared, p, first);
    // Most warps lie within a row, and then one address for each tap serves all of a thread's points.
    if (!any_lane(x + 32 * (kPerThread - 1) >= shared.counts[0])) {
      GOSZ_UNROLL
      for (u32 j = 1; j < kPerThread; j++) {
        cells[j] = cells[0] + 32 * j, indices[j] = indices[0] + 32 * j * shared.strides[0];
      }
      if (shared.tap_count) predict<true>(lattices, shared), find_contexts<true>(lattices, shared);
      return;
    }
    GOSZ_UNROLL
    for (u32 j = 1; j < kPerThread; j++) locate(j, shared, p, first);
    if (shared.tap_count) predict<false>(lattices, shared), find_contexts<false>(lattices, shared);
  }

  // Returns the point's place in its row.
  GOSZ_DEVICE u32 locate(u32 j, const Shared<T>& shared, const Pass& p, u32 first) {
    u32 left = lesser(first + in_batch(j), p.points - 1), x;
    cells[j] = p.first_cell, indices[j] = shared.first_index;
    GOSZ_UNROLL
    for (u32 axis = 0; axis < kRank; axis++) {
      const u32 above = axis == kRank - 1 || left < shared.counts[axis] ? 0 : left / shared.counts[axis];
      const u32 place = left - above * shared.counts[axis];
      cells[j] += place * shared.pitches[axis], indices[j] += place * shared.strides[axis], left = above;
      if (axis == 0) x = place;
    }
    return x;
  }

  // Returns the function that loads what lies at a distance from a point.
  template <bool kInRow, class E>
  GOSZ_DEVICE auto neighbours(const E* lattice) const {
    return [this, lattice](u32 j, u32 distance) {
      return kInRow ? (lattice + (cells[0] + distance))[32 * j] : lattice[cells[j] + distance];
    };
  }

  template <bool kInRow>
  GOSZ_DEVICE void predict(const Lattices<T>& lattices, const Shared<T>& shared) {
    const auto near = neighbours<kInRow>(lattices.values);
    const auto sum_of = [&](u32 j, const Tap<T>& tap) { return near(j, tap.before) + near(j, tap.after); };
    T bases[kPerThread], changes[kPerThread] = {};
    GOSZ_UNROLL
    for (u32 j = 0; j < kPerThread; j++) bases[j] = sum_of(j, shared.taps[0]);
#pragma unroll 2
    for (u32 k = 1; k < shared.tap_count; k++) {
      const Tap<T> tap = shared.taps[k];
      GOSZ_UNROLL
      for (u32 j = 0; j < kPerThread; j++) changes[j] += tap.weight * (sum_of(j, tap) - bases[j]);
    }
    GOSZ_UNROLL
    for (u32 j = 0; j < kPerThread; j++) {
      const T guess = (bases[j] + changes[j]) * T(0.5);
      predicted[j] = guess - guess == 0 ? guess : 0;
    }
  }

  template <bool kInRow>
  GOSZ_DEVICE void find_contexts(const Lattices<T>& lattices, const Shared<T>& shared) {
    const auto near = neighbours<kInRow>(lattices.sizes);
    u32 masked[kPerThread];
    GOSZ_UNROLL
    for (u32 k = 0; k < kSizeTaps; k++) {
      const Tap<u32> tap = shared.size_taps[k];
      GOSZ_UNROLL
      for (u32 j = 0; j < kPerThread; j++) {
        const u32 before = near(j, tap.before), after = near(j, tap.after);
        mean_sizes[j] += tap.weight * (before + after);
        if (k == 0) masked[j] = (before & 1) + (after & 1);
      }
    }
    GOSZ_UNROLL
    for (u32 j = 0; j < kPerThread; j++) {
      mean_sizes[j] >>= 6;
      contexts[j] = masked[j] == 2 ? kWhollyMasked : masked[j] ? kPartlyMasked : ans::size_class(mean_sizes[j]);
    }
  }

  GOSZ_DEVICE u32 shift(u32 j) const { return greater(ans::size_class(mean_sizes[j]) / 2, 7u) - 7; }

  GOSZ_DEVICE void keep(const Lattices<T>& lattices, u32 j, T value, int code, bool is_special) const {
    lattices.values[cells[j]] = is_special ? predicted[j] : value;
    lattices.sizes[cells[j]] = is_special ? mean_sizes[j] | 1 : 32 * lesser(code < 0 ? -u32(code) : code, 2047u);
  }
};

// How many of a pass's points the thread block's stream has.
GOSZ_DEVICE u32 own_points(const Pass& p) {
  return u32(lesser<i64>(greater<i64>(i64(p.points) - i64(blockIdx.x) * p.share, 0), p.share));
}

template <class T>
GOSZ_DEVICE void encode_pass(const interleaved::Call& call, u32 number) {
  using B = Bits<T>;
  constexpr T kReach = sizeof(T) == 4 ? 1 << 22 : 1 << 30;
  __shared__ Shared<T> shared;
  __shared__ FillSet<T> fills;
  const Lattices<T> lattices = {call};
  const Pass& p = pass_of(call, number);
  const auto symbols = call.symbols<B>(blockIdx.x);
  const u32 count = own_points(p), first_context = p.group * kGroupContexts;
  for (u32 i = count + threadIdx.x; i < p.share; i += kSweepThreads) symbols.set_absent(p.at + i);
  if (!count) return;
  shared.load(lattices.grid, p);
  interleaved::share(fills, call.fills<T>());
  const auto loop = Loop<T>::of(call.limits->bound, lattices.grid.levels[p.level].divisor);
  auto range = Range<T>::none();
  __syncthreads();
  for (u32 done = 0; done + 32 * kPerThread * warp() < count; done += kBatchLen) {
    const Points<T> points(lattices, shared, p, blockIdx.x * p.share + done);
    B bits[kPerThread];
    GOSZ_UNROLL
    for (u32 j = 0; j < kPerThread; j++) bits[j] = load_constant(static_cast<const B*>(call.array) + points.indices[j]);
    GOSZ_UNROLL
    for (u32 j = 0; j < kPerThread; j++) {
      const u32 i = done + in_batch(j), context = first_context + points.contexts[j];
      if (i >= count) break;
      const T x = bit_cast<T>(bits[j]);
      const Quantized<T> q = loop.quantize(x, points.predicted[j]);
      const bool is_special = fills.is_special(x, call.limits);
      if (!is_special) range.add(x);
      if (!is_special && fabs(q.wide_code) < kReach && fabs(q.miss) < loop.limit &&
          !fills.is_special(q.value, call.limits)) {
        symbols.set_number(p.at + i, context, records::zigzag(int(q.wide_code)), points.shift(j));
        points.keep(lattices, j, q.value, int(q.wide_code), false);
      } else {
        symbols.set_bits(p.at + i, context, is_special ? ans::kSpecial : ans::kExact, bits[j]);
        points.keep(lattices, j, x, 0, is_special);
      }
    }
  }
  trailer::seal_of(call.limits)->add_range(range.of_warp());
}

// The first warp decodes each batch, between the predicting and the restoring, while other thread blocks do theirs.
template <class T>
GOSZ_DEVICE void decode_pass(const interleaved::Call& call, u32 number) {
  using B = Bits<T>;
  __shared__ Shared<T> shared;
  __shared__ ans::Starts starts[kGroupContexts];
  __shared__ u16 notes[kBatchLen];  // a context and a shift, and then a token
  __shared__ B numbers[kBatchLen];
  const Lattices<T> lattices = {call};
  const Pass& p = pass_of(call, number);
  const u32 count = own_points(p);
  shared.load(lattices.grid, p);
  ans::load_starts(starts, call.plan->shares + p.group * kGroupContexts * ans::kTokens, kGroupContexts);
  const auto loop = Loop<T>::of(frame::bound(call.frame), lattices.grid.levels[p.level].divisor);
  const Range<T> range = trailer::payload_range<T>(call.frame);
  ans::Decoder<B> decoder;
  if (warp() == 0) decoder = lattices.decoder();
  __syncthreads();
  for (u32 done = 0; done < count; done += kBatchLen) {
    const Points<T> points(lattices, shared, p, blockIdx.x * p.share + done);
    GOSZ_UNROLL
    for (u32 j = 0; j < kPerThread; j++) {
      notes[in_batch(j)] = points.contexts[j] | points.shift(j) << 8;
    }
    __syncthreads();
    if (warp() == 0) {
      GOSZ_NO_UNROLL
      for (u32 i = lane(); i - lane() < lesser(count - done, u32(kBatchLen)); i += 32) {
        const u32 note = notes[i];
        B value;
        notes[i] = decoder.decode(value, done + i < count, starts[u8(note)], note >> 8);
        numbers[i] = value;
      }
    }
    __syncthreads();
    GOSZ_UNROLL
    for (u32 j = 0; j < kPerThread; j++) {
      const u32 i = in_batch(j), token = notes[i];
      if (done + i >= count) break;
      const int code = token < ans::kExact ? records::unzigzag(u32(numbers[i])) : 0;
      const T value = token < ans::kExact ? loop.restore(code, points.predicted[j]) : bit_cast<T>(numbers[i]);
      const B clamped = bit_cast<B>(lesser(greater(value, range.low), range.high));
      static_cast<B*>(call.array)[points.indices[j]] = token == ans::kSpecial ? numbers[i] : clamped;
      points.keep(lattices, j, value, code, token == ans::kSpecial);
    }
  }
  if (warp()) return;
  lattices.decoder() = decoder;
  if (number == lattices.grid.pass_count - 1) call.finish(decoder);
}

// The first thread block takes all the coarse passes, which would not fill a launch each.
template <class T, class Run>
GOSZ_DEVICE void each_coarse_pass(const interleaved::Call& call, Run run) {
  const Lattices<T> lattices = {call};
  GOSZ_NO_UNROLL
  for (u32 number = 0; number < lattices.grid.coarse_passes; number++) {
    const Pass& p = pass_of(call, number);
    if (number && pass_of(call, number - 1).level != p.level) lattices.fill(p.level, 0, 1);
    __syncthreads();
    run(number);
    __syncthreads();
    lattices.fill(p.level, p.parity, 1);
    __syncthreads();
  }
}

template <class T>
GOSZ_DEVICE void encode_coarse(const interleaved::Call& call) {
  const u32 count = grid_of(call).coarse_passes;
  if (blockIdx.x == 0) return each_coarse_pass<T>(call, [&](u32 number) { encode_pass<T>(call, number); });
  // There are other streams only where there are other passes.
  const auto symbols = call.symbols<Bits<T>>(blockIdx.x);
  for (u32 i = threadIdx.x; i < pass_of(call, count).at; i += kSweepThreads) symbols.set_absent(i);
}

template <class T>
GOSZ_DEVICE void decode_coarse(const interleaved::Call& call) {
  if (!call.plan->is_coded) return;
  if (warp() == 0) call.start(Lattices<T>{call}.decoder(), blockIdx.x);
  if (blockIdx.x == 0) each_coarse_pass<T>(call, [&](u32 number) { decode_pass<T>(call, number); });
}

template <class T>
GOSZ_DEVICE void encode(const interleaved::Call& call) {
  encode_pass<T>(call, u32(call.item));
}

template <class T>
GOSZ_DEVICE void decode(const interleaved::Call& call) {
  if (call.plan->is_coded) decode_pass<T>(call, u32(call.item));
}

template <class T>
GOSZ_DEVICE void fill(const interleaved::Call& call) {
  Lattices<T>{call}.fill(u32(call.item) >> kRank, call.item % (1 << kRank), gridDim.x);
}

template <class T>
GOSZ_DEVICE void sample(const interleaved::Call& call) {
  Fitter{call}.sample<T>();
}

}  // namespace multilevel

GOSZ_TYPED_INTERLEAVED_KERNELS(sample, kThreads, 1, multilevel::sample)
GOSZ_INTERLEAVED_KERNEL(weigh_samples, kThreads, 1, multilevel::Fitter{call}.weigh_samples())
GOSZ_INTERLEAVED_KERNEL(fit_filters, kThreads, 1, multilevel::Fitter{call}.fit_filters())
GOSZ_INTERLEAVED_KERNEL(store_model, kThreads, 1, multilevel::store_model(call))
GOSZ_INTERLEAVED_KERNEL(load_model, kThreads, 1, multilevel::load_model(call))
GOSZ_TYPED_INTERLEAVED_KERNELS(fill, multilevel::kSweepThreads, 8, multilevel::fill)
GOSZ_TYPED_INTERLEAVED_KERNELS(encode_coarse, multilevel::kSweepThreads, 1, multilevel::encode_coarse)
GOSZ_TYPED_INTERLEAVED_KERNELS(decode_coarse, multilevel::kSweepThreads, 1, multilevel::decode_coarse)
GOSZ_TYPED_INTERLEAVED_KERNELS(encode, multilevel::kSweepThreads, 8, multilevel::encode)
GOSZ_TYPED_INTERLEAVED_KERNELS(decode, multilevel::kSweepThreads, 8, multilevel::decode)

}  // namespace gosz
