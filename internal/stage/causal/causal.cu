// The causal predictor's kernels. A warp takes a stream through its steps. The twin of causal.go and wave.go.

#include "internal/stage/causal/fit.cuh"

namespace gosz {
namespace causal {

constexpr u32 kBlockStreams = 4, kLeaningClasses = 9, kFlatContexts = 49, kMaskContexts = 56;

// Holds the values of 32 steps, so that each access to the array covers a run of one lane's row.
template <class B>
struct Window {
  B values[32][33];  // by lane, and then by step
  Quad rows[32];     // where each lane's row and its next start, their lengths, and the lane's place

  // Sets the array index of one lane's value at the step that has this lane's number, if there is such a value.
  GOSZ_DEVICE bool find(u32& index, u32 owner, u32 period, u32 stride) const {
    const Quad row = rows[owner];
    const u32 place = row.w[3] + lane(), is_next = place >= period, x = is_next ? place - period : place;
    index = (is_next ? row.w[1] : row.w[0]) + x * stride;
    return x < u16(row.w[2] >> 16 * is_next);
  }

  // The whole warp must make each of these calls.
  GOSZ_DEVICE void load(const B* array, u32 period, u32 stride) {
    constexpr u32 kBatch = 64 / sizeof(B);  // loads that overlap
    __syncwarp();
    GOSZ_NO_UNROLL
    for (u32 first = 0; first < 32; first += kBatch) {
      B batch[kBatch];
      GOSZ_UNROLL
      for (u32 k = 0, index; k < kBatch; k++) {
        batch[k] = load_constant(array + (find(index, first + k, period, stride) ? index : 0));
      }
      GOSZ_UNROLL
      for (u32 k = 0; k < kBatch; k++) values[first + k][lane()] = batch[k];
    }
    __syncwarp();
  }

  GOSZ_DEVICE void store(B* array, u32 period, u32 stride) const {
    __syncwarp();
#pragma unroll 8
    for (u32 owner = 0, index; owner < 32; owner++) {
      if (find(index, owner, period, stride)) store_output(array + index, values[owner][lane()]);
    }
    __syncwarp();
  }
};

// One lane of a wave.
template <class T>
class Lane {
 public:
  using Code = decltype(Quantizer<T>::Rounded::code);

 private:
  const Grid& grid;
  const Model& model;
  const u32 stream, period, inner, inner_from, inner_to;
  int* codes;
  u16* sizes;
  u32 now;  // where the lane is in those histories
  u32 back[kSizeTaps], others_back[kMaxTaps - kFixedTaps];  // of the nearest neighbours, and of the other taps
  Row row = {}, next;
  u32 next_number = lane(), x;
  bool needs_next = true;
  int base, rounded, fraction;
  u32 mean_size;

 public:
  const u32 shift;
  Code last_seen = 0;
  bool is_present;
  int predicted, sign;
  u32 context, raw_bits;

  GOSZ_DEVICE Lane(const interleaved::Call& call, const Model& model, u32 stream)
      : grid(state_of(call).grid),
        model(model),
        stream(stream),
        period(grid.period),
        inner(grid.inner),
        inner_from(grid.back[0]),
        inner_to(grid.box[0] - grid.forward[0]),
        shift(model.settings.shift) {
    const u64 margin = 32 * u64(grid.margin), len = call.plan->stream_len;
    codes = static_cast<int*>(call.scratch) + stream * len;
    sizes = static_cast<u16*>(call.scratch) + 2 * (margin + call.plan->streams * len) + stream * len;
    now = u32(margin) + lane();
    GOSZ_UNROLL
    for (u32 k = 0; k < kMaxTaps - kFixedTaps; k++) others_back[k] = grid.history_back(model.taps[kFixedTaps + k]);
    GOSZ_UNROLL
    for (u32 k = 0; k < kSizeTaps; k++) back[k] = grid.history_back(k);
    x = period - grid.skew * lane();
  }

  GOSZ_DEVICE u32 tap_back(u32 tap) const { return tap < kFixedTaps ? back[tap] : others_back[tap - kFixedTaps]; }

  // Says where the lane will be for the next 32 steps.
  GOSZ_DEVICE Quad window_row() {
    if (needs_next) next = grid.row(stream, next_number), next_number += 32;
    needs_next = false;
    return {{row.start, next.start, row.length | next.length << 16, x}};
  }

  GOSZ_DEVICE void predict() {
    int near[kMaxTaps];
    u32 near_sizes[kSizeTaps];
    GOSZ_UNROLL
    for (u32 k = 0; k < kSizeTaps; k++) near_sizes[k] = *address_of(sizes, now - back[k]);
    GOSZ_UNROLL
    for (u32 tap = 0; tap < kMaxTaps; tap++) near[tap] = *address_of(codes, now - tap_back(tap));
    if (x == period) x = 0, row = next, needs_next = true;
    is_present = x < row.length;
    const u32 number = row.digits + (x != 0) + (x != 0 && x >= inner_from && x < inner_to);
    const Neighbourhood n = model.neighbourhoods[number];
    mean_size = 0;
    GOSZ_UNROLL
    for (u32 k = 0; k < kSizeTaps; k += 4) {
      const auto pair = [&](u32 first) { return permute(near_sizes[first], near_sizes[first + 1], 0x5410); };
      const u32 weights = n.size_weights[k / 4];
      mean_size = add_products<true>(pair(k + 2), weights, add_products<false>(pair(k), weights, mean_size));
    }
    mean_size >>= 6;
    const u32 size_class = ans::size_class(mean_size);
    const Quad* weights = model.weights[number == inner ? kClasses + model.settings.set_of(size_class) : number];
    u32 sum = 0;
    GOSZ_UNROLL
    for (u32 tap = 0; tap < kMaxTaps; tap += 4) {
      const Quad four = weights[tap / 4];
      GOSZ_UNROLL
      for (u32 k = 0; k < 4; k++) sum += four.w[k] * near[tap + k];
    }
    base = int(last_seen);
    GOSZ_UNROLL
    for (int k = 0; k < int(kFixedTaps); k++) base = n.base == k ? near[k] : base;
    const u32 change = n.base < 0 ? 0 : sum - (u32(base) << fit::kWeightBits);
    const int whole = int(change + (1 << (fit::kWeightBits - 1))) >> fit::kWeightBits;
    fraction = int(change - (u32(whole) << fit::kWeightBits));
    predicted = rounded = int(u32(base) + whole), sign = -fraction >> 31;

    const u32 lean = lesser(greater(fraction, -fraction) * 6 >> fit::kWeightBits, 2);
    context = size_class < kLeaningClasses ? 3 * size_class + lean : 2 * kLeaningClasses + size_class;
    raw_bits = shift + greater(size_class / 2, 6u) - 6;
    const u32 masked = ((near_sizes[0] & 1) | (near_sizes[1] & 1) << 1 | (near_sizes[2] & 1) << 2) & n.nearest;
    if (masked) {
      context = kMaskContexts + masked;
    } else if (((near[1] ^ base) | (near[2] ^ base) | (n.nearest ^ 7)) == 0) {
      predicted = base, sign = int(-change) >> 31, raw_bits = shift;
      const bool leans = greater(int(change), int(-change)) > 1 << (fit::kWeightBits - 2);
      context = kFlatContexts + 2 * lesser(size_class / 3, 3u) + leans;
    }
  }

  // Ends a step with a code, without its raw bits; or else lets the history go on as the neighbours were.
  // The whole warp must call it.
  GOSZ_DEVICE void end_step(bool has_code, Code code, bool is_special) {
    const int miss = lesser(greater(int(u32(code) - rounded), -2047), 2047) * (1 << fit::kWeightBits) - fraction;
    if (has_code) last_seen = code;
    *address_of(codes, now) = has_code ? int(code) : base;
    const u32 size = has_code ? greater(miss, -miss) >> (fit::kWeightBits - 5) : mean_size;
    *address_of(sizes, now) = (size & ~1) | is_special;
    now += 32, x++;
    __syncwarp();
  }
};

template <class T>
GOSZ_DEVICE void encode(const interleaved::Call& call) {
  using B = Bits<T>;
  __shared__ Model model;
  __shared__ FillSet<float> narrow_fills;
  __shared__ Window<B> windows[kBlockStreams];
  interleaved::share(model, state_of(call).model);
  const FillSet<T>* fills = &call.fills<T>();
  // The windows of wide values leave no room for a copy.
  if constexpr (sizeof(T) == 4) interleaved::share(narrow_fills, *fills), fills = &narrow_fills;
  __syncthreads();
  const u32 stream = blockIdx.x * kBlockStreams + warp();
  if (stream >= call.plan->streams) return;
  const Grid& grid = state_of(call).grid;
  const Quantizer<T> quantizer(call.limits);
  const auto symbols = call.symbols<B>(stream);
  Window<B>& window = windows[warp()];
  Lane<T> own(call, model, stream);
  auto range = Range<T>::none();
  for (u32 at = lane(); at < call.plan->stream_len;) {
    window.rows[lane()] = own.window_row();
    window.load(static_cast<const B*>(call.array), grid.period, grid.strides[0]);
    GOSZ_NO_UNROLL
    for (u32 step = 0; step < 32; step++, at += 32) {
      own.predict();
      const B bits = window.values[lane()][step];
      const T x = bit_cast<T>(bits);
      auto rounded = quantizer.round(x);
      const auto change = (rounded.code >> own.shift) - own.last_seen;
      const bool is_special = own.is_present && fills->is_special(x, call.limits);
      if (own.is_present && !is_special) range.add(x);
      if (!own.is_present) {
        symbols.set_absent(at);
      } else if (is_special) {
        symbols.set_bits(at, own.context, ans::kSpecial, bits);
      } else if (!rounded.is_close || fills->is_special(rounded.value, call.limits) || change != int(change)) {
        const B settled = quantizer.settle(bits);
        symbols.set_bits(at, own.context, ans::kExact, settled);
        rounded = quantizer.round(bit_cast<T>(settled));
      } else {
        const u32 residual = ((u32(rounded.code >> own.shift) - own.predicted) ^ own.sign) - own.sign;
        const B low = B(rounded.code) & ((1 << own.shift) - 1);
        symbols.set_number(at, own.context, B(records::zigzag(int(residual))) << own.shift | low, own.raw_bits);
      }
      own.end_step(own.is_present && !is_special && rounded.in_range, rounded.code >> own.shift, is_special);
    }
  }
  trailer::seal_of(call.limits)->add_range(range.of_warp());
}

template <class T>
GOSZ_DEVICE void decode(const interleaved::Call& call) {
  using B = Bits<T>;
  using Code = typename Lane<T>::Code;
  __shared__ Model model;
  __shared__ ans::Starts starts[kContexts];
  __shared__ Window<B> windows[kBlockStreams];
  if (!call.plan->is_coded) return;
  interleaved::share(model, state_of(call).model);
  ans::load_starts(starts, call.plan->shares, kContexts);
  __syncthreads();
  const u32 stream = blockIdx.x * kBlockStreams + warp();
  if (stream >= call.plan->streams) return;
  const Grid& grid = state_of(call).grid;
  const Quantizer<T> quantizer(call.limits, frame::bound(call.frame));
  const Range<T> range = trailer::payload_range<T>(call.frame);
  Window<B>& window = windows[warp()];
  Lane<T> own(call, model, stream);
  ans::Decoder<B> decoder;
  call.start(decoder, stream);
  for (u32 first = 0; first < grid.steps; first += 32) {
    window.rows[lane()] = own.window_row();
    GOSZ_NO_UNROLL
    for (u32 step = 0; step < 32; step++) {
      own.predict();
      B number;
      const u32 token = decoder.decode(number, own.is_present, starts[own.context], own.raw_bits);
      const u32 low = own.predicted + (u32(records::unzigzag(u32(number >> own.shift)) ^ own.sign) - own.sign);
      Code code = Code(B(own.last_seen) + B(Code(int(low - u32(own.last_seen)))));
      T value = quantizer.value_of(Code(B(code) << own.shift | (number & ((1 << own.shift) - 1))));
      bool has_code = own.is_present && token != ans::kSpecial;
      if (token == ans::kExact) {
        value = bit_cast<T>(number);
        const auto rounded = quantizer.round(value);
        code = rounded.code >> own.shift, has_code = rounded.in_range;
      }
      value = lesser(greater(value, range.low), range.high);
      window.values[lane()][step] = token == ans::kSpecial ? number : bit_cast<B>(value);
      own.end_step(has_code, code, token == ans::kSpecial);
    }
    window.store(static_cast<B*>(call.array), grid.period, grid.strides[0]);
  }
  call.finish(decoder);
}

template <class T>
GOSZ_DEVICE void sample(const interleaved::Call& call) {
  Fitter{call}.sample<T>();
}

template <class T>
GOSZ_DEVICE void sample_sizes(const interleaved::Call& call) {
  Fitter{call}.sample_sizes<T>();
}

GOSZ_DEVICE void load_model(const interleaved::Call& call) {
  if (call.plan->is_coded) state_of(call).model.load(state_of(call).grid, call.model());
}

}  // namespace causal

GOSZ_TYPED_INTERLEAVED_KERNELS(sample, kThreads, 1, causal::sample)
GOSZ_INTERLEAVED_KERNEL(fit_pilot, kThreads, 1, causal::Fitter{call}.fit_pilot())
GOSZ_TYPED_INTERLEAVED_KERNELS(sample_sizes, kThreads, 1, causal::sample_sizes)
GOSZ_INTERLEAVED_KERNEL(fit_settings, kThreads, 1, causal::Fitter{call}.fit_settings())
GOSZ_INTERLEAVED_KERNEL(sum_sets, kThreads, 1, causal::Fitter{call}.sum_sets())
GOSZ_INTERLEAVED_KERNEL(fit_filters, kThreads, 1, causal::Fitter{call}.fit_filters())
GOSZ_INTERLEAVED_KERNEL(store_model, kThreads, 1, causal::Fitter{call}.store_model())
GOSZ_INTERLEAVED_KERNEL(load_model, kThreads, 1, causal::load_model(call))
GOSZ_TYPED_INTERLEAVED_KERNELS(encode, 32 * causal::kBlockStreams, 4, causal::encode)
GOSZ_TYPED_INTERLEAVED_KERNELS(decode, 32 * causal::kBlockStreams, 4, causal::decode)

}  // namespace gosz
