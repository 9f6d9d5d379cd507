// Settles the places of a volume or a plane. The twin of sweep.go.
//
// A lane has four places of a row, and walks along y with the rows that it needs in registers. Each step settles an
// even row, some rows ahead, and then an odd row. The warps of a thread block take neighbouring planes, and share the
// rows that they copy to shared memory some steps early. The lanes at a warp's ends and the rows at a strip's ends
// repeat the work of their owners, so no warp waits for another thread block.
#pragma once

#include <type_traits>
#include <utility>

#include "gpu/copies.cuh"
#include "internal/stage/multilevel/quantize.cuh"

namespace gosz {
namespace multilevel {

// The planes that a launch takes. An even one reads only the level above, and an odd one only the even planes.
enum Planes { kEven, kOdd, kFlat };

// The lanes of a warp whose results are kept; and how far before a strip its table of mirrored rows starts.
constexpr u32 kOwners = 26, kMargin = 24, kImages = 256;

constexpr u32 kNoPlace = ~0u;

// The arguments of a launch. In the parameters they take no registers.
struct Strips {
  u32 values, codes, up_values, up_codes;  // in the scratch memory, in values and in words
  u32 level, nz, ny, nx;
  u32 pitch, up_pitch;  // in words of codes
  u32 height, across;   // the pairs of rows in a strip, and the thread blocks that share those
  u32 stride_y;         // in the array
  u32 levels_above;     // that a launch for a line takes too
};

// The warps of a thread block, and the steps that its shared memory holds. sweepShape in device.go repeats them.
template <class T>
constexpr int kSweepWarps = sizeof(T) == 4 ? 8 : 4;
template <class T>
constexpr int kSweepStages = sizeof(T) == 4 ? 3 : 2;

template <int N>
struct Constant {
  static constexpr int value = N;
};

template <class F, int... I>
GOSZ_DEVICE void each_of(F f, std::integer_sequence<int, I...>) {
  (f(Constant<I>{}), ...);
}

// Calls f with 0 to N − 1 as constants.
template <int N, class F>
GOSZ_DEVICE void each(F f) {
  each_of(f, std::make_integer_sequence<int, N>{});
}

// The last lane's result means nothing.
template <class T>
GOSZ_DEVICE T from_next_lane(T x) {
#if GOSZ_ARCH
  return __shfl_down_sync(kAllLanes, x, 1);
#else
  return from_lane(x, lane() + 1);
#endif
}

// Some rows of a lane's that the decoder has left outside the array's range: the last, and a bit for that and for every
// second row before. So a strip of even planes has at most 32 pairs.
struct Stray {
  u32 index, rows;
};

// Offsets count from a step's odd row, so odd ones lead to even rows. A band is the rows of one parity in the planes
// that the sweep only reads. With kInPlace, the level is the array, which is aligned, and moves four values at a time.
template <class T, Planes kPlanes, bool kEncodes, bool kInPlace>
class Sweep {
  using Four = Places<T, 4>;
  using Two = Places<T, 2>;

  static constexpr int kWarps = kSweepWarps<T>, kStages = kSweepStages<T>, kDepth = kPlanes == kFlat ? 1 : kWarps;
  static constexpr int kLead = kPlanes == kOdd ? 3 : 5, kMiddle = 5;
  static constexpr int kShift = kPlanes != kOdd, kBands = 2 - kShift;
  static constexpr bool kWritesArray = kInPlace && !kEncodes;

  // By band: how many more planes a thread block needs than it has warps, and the offset of a step's new row.
  static __host__ __device__ constexpr int spread(int band) {
    return kPlanes == kOdd ? 5 - 2 * band : kPlanes == kEven ? 2 : 0;
  }
  static __host__ __device__ constexpr int newest(int band) { return band ? 2 : kLead + (kPlanes == kFlat ? 4 : 2); }
  static constexpr int kTurns = (2 * kWarps + spread(0) - 1) / kWarps;  // in which the warps copy a band's planes

  static __host__ __device__ constexpr int filter_of(int row, int odd) {
    return 4 * (kPlanes == kOdd) + 2 * row + odd - 1;
  }
  static __host__ __device__ constexpr Stencil stencil(int row, int odd) {
    return stencil_of(kPlanes == kFlat, filter_of(row, odd));
  }

  // A lane's part of a row in shared memory. All have one size, so one register addresses all that a thread uses.
  union Slot {
    Four four;
    struct {
      Two evens;  // of the level above
      u32 codes[2];  // of a decoder's two rows; or an encoder's from above
    };
  };
  using Row = Slot[32];

  // What a step reads: the bands' planes, and then the two rows that it settles. Codes lie beside the level above.
  static constexpr int kBandRows = kWarps + spread(0) + (kShift ? 0 : kWarps + spread(1));
  static constexpr int kCodeRows = kShift ? 0 : kBandRows;
  using Stage = Row[kBandRows + (kEncodes ? 2 : !kShift) * kWarps];

  // Where a lane's copies of row 0 come from. The odd planes have registers to spare for them, and no shared memory.
  struct alignas(16) Sources {
    u32 planes[kBands][kTurns], up_codes;
  };

  struct Shared {
    Stage stages[kStages];
    Slot sources[kShift ? 32 * kWarps : 1];
    Filters<T> filters;
    u32 images[kImages];  // the row of the level that each row stands for
    u32 halves[32 * kWarps];  // each thread's number among its passes' halves of columns, which it seldom needs
    std::conditional_t<kEncodes, FillSieve, Four[32 * kWarps]> last;
  };

  // Uniform registers hold the weights of so many filters for the whole strip, and the quantizer too.
  static constexpr int kHeld = sizeof(T) == 8 || (GOSZ_ARCH && GOSZ_ARCH < 800) ? 0
                               : kPlanes != kOdd                                ? 4
                               : kInPlace && kEncodes                           ? 3
                                                                                : 2;

  const Pyramid p;
  const Strips& s;
  Shared& shared = block_memory<Shared>();
  const u32 warp = uniform_warp();
  int begin, end;  // of the strip's rows
  // The steps before `start` only fill `near`, and those before `begin` fill `own`, unless the strip has no odd row.
  int start, stop;
  int now = 0, before = kStages - 1;

  // Where the lane's places of row 0 lie.
  u32 code_at, value_at, array_at[kInPlace ? 1 : 4];
  Sources sources;
  const u32 slot_at = pinned(sizeof(Slot) * threadIdx.x);
  u32 joiner;  // selects the bytes of a row of class 0 from the level above and from its odd places
  T held_weights[2][2][kMaxTaps];
  Quantizer<T> held_quantizer;
  Range<T> held_range;
  bool is_owner, is_left, is_right;

  Four own[2 * kMiddle + 1];  // by offset: the even rows that this lane has settled
  Four near[kReach + 1][3 * kMiddle];  // by dz and offset: the sum of a row in the planes ±dz
  Four x;
  u32 codes;
  Inputs<T> inputs;
  u32 strays[2] = {};

  GOSZ_DEVICE T* array() const { return static_cast<T*>(p.call.array); }
  GOSZ_DEVICE T* values() const { return kWritesArray ? array() : p.at<T>(0); }
  GOSZ_DEVICE u32 value_pitch() const { return kWritesArray ? s.stride_y : s.nx; }
  GOSZ_DEVICE u32 image(int y) const { return shared.images[y - begin + int(kMargin)]; }

  GOSZ_DEVICE Quantizer<T> quantizer() const { return kHeld ? held_quantizer : shared.filters.quantizer; }
  GOSZ_DEVICE Range<T> range() const { return kHeld ? held_range : shared.filters.range; }

  // Returns the thread's own among some things that each thread has.
  template <class E>
  GOSZ_DEVICE E* own_among(E* all) const {
    return reinterpret_cast<E*>(reinterpret_cast<u8*>(all) + slot_at);
  }

  GOSZ_DEVICE Sources& kept_sources() const { return *reinterpret_cast<Sources*>(own_among(shared.sources)); }

  // The rows count from the warp's own.
  GOSZ_DEVICE Slot& slot(int stage, int row) const { return own_among(shared.stages[stage])[row][0]; }

  GOSZ_DEVICE void hold_filters() {
    const auto held = [](T x) { return GOSZ_ARCH ? bit_cast<T>(agreed(bit_cast<u32>(x))) : x; };
    const Filters<T>& f = shared.filters;
    held_quantizer = {held(f.quantizer.step), kEncodes ? held(f.quantizer.inverse) : 0,
                      kEncodes ? held(f.quantizer.limit) : 0};
    held_range = {held(f.range.low), held(f.range.high)};
    each<kHeld - kShift>([&](auto number) {
      constexpr int n = decltype(number)::value + kShift, kCount = stencil(n / 2, n % 2).count;
      GOSZ_UNROLL
      for (int k = 0; k < kCount; k++) held_weights[n / 2][n % 2][k] = held(f.weights[filter_of(n / 2, n % 2)][k]);
    });
  }

  // Finds the lane's places. Lanes run on from the end of a row to the same row of the next layer, and then kDepth
  // planes on. So no width leaves many idle, and the components of a vector meet in the L2 cache.
  GOSZ_DEVICE void aim() {
    // So many lanes on the left only help. A warp that copies 16 bytes a lane starts on a sector, which is much faster.
    constexpr int kHalo = kPlanes == kFlat ? 3 : 2, kFirst = kHalo + (kHalo % 2 && kEncodes && kInPlace);
    constexpr u32 kParity = kPlanes == kOdd;
    const Grid& g = p.grid();
    const u32 segment = blockIdx.x % s.across * (kWarps / kDepth) + warp / kDepth;
    const int turn = segment * kOwners + lane() - kFirst;
    const u32 chunks = s.nx / 4, slab = greater(turn, 0) / chunks, even_planes = (s.nz + 1) / 2;
    const u32 planes = (s.nz + 1 - kParity) / 2;
    // A lane past the last plane repeats its mirror image. Any other would miss by much, and so be slow.
    const u32 true_z = 2 * (slab / g.layers * kDepth + warp % kDepth) + kParity, z = mirror_once(true_z, s.nz);
    const u32 layer = slab % g.layers, layer_start = g.layer_start(layer), up_ny = (s.ny + 1) / 2;
    const u32 chunk = greater(turn, 0) % chunks;
    is_left = chunk == 0, is_right = chunk + 1 == chunks, joiner = pinned(chunk % 2 ? 0x5342 : 0x5140);
    is_owner = turn >= 0 && true_z < s.nz && lane() - kHalo < kOwners;

    const auto plane_at = [&](u32 plane) {
      if (kWritesArray) return layer_start + plane * g.stride_z + 4 * chunk;
      return s.values + (s.level ? layer * s.nz + plane : layer * even_planes + plane / 2) * s.ny * s.nx + 4 * chunk;
    };
    code_at = s.codes + (layer * s.nz + z) * s.ny * s.pitch + chunk, value_at = plane_at(z);
    sources.up_codes = s.up_codes + (layer * even_planes + z / 2) * up_ny * s.up_pitch + chunk / 2;
    GOSZ_UNROLL
    for (int k = 0; k < kBands * kTurns; k++) {
      const u32 plane = mirror_once(true_z + 2 * kWarps * (k % kTurns) - spread(k / kTurns), s.nz);
      sources.planes[k / kTurns][k % kTurns] = pinned(
          kShift ? s.up_values + (layer * even_planes + plane / 2) * up_ny * 2 * s.pitch + 2 * chunk : plane_at(plane));
    }
    GOSZ_UNROLL
    for (u32 i = 0; i < (kInPlace ? 1 : 4); i++) {
      array_at[i] = pinned(layer_start + g.row_start(s.level, z, 0) + g.along(s.level, 4 * chunk + i));
    }
    if constexpr (!kEncodes && !kInPlace) turn_places();
    code_at = pinned(code_at), value_at = pinned(value_at);
    if (kShift) kept_sources() = sources;
    shared.halves[threadIdx.x] = (layer * planes + z / 2) * s.pitch + chunk;
  }

  // Makes `array_at` that of every 32nd place of the warp, so that its stores touch few sectors.
  GOSZ_DEVICE void turn_places() {
    Words<4> own;
    GOSZ_UNROLL
    for (int i = 0; i < 4; i++) {
      // A place past the array's last column has the same index as the one before.
      own.w[i] = is_owner && (i == 0 || array_at[i] != array_at[i - 1]) ? array_at[i] : kNoPlace;
    }
    Words<4>* const all = reinterpret_cast<Words<4>*>(shared.last + 32 * warp);
    all[lane()] = own;
    __syncwarp();
    GOSZ_UNROLL
    for (int i = 0; i < 4; i++) array_at[i] = all[8 * i + lane() / 4].w[lane() % 4];
  }

  template <int kRow>
  GOSZ_DEVICE Bits<T>& wide(u32 y, u32 i) const {
    constexpr u32 kClass = 2 * (kPlanes == kOdd) + kRow;
    const Wide& w = p.grid().levels[s.level].wide[kClass];
    const u32 half = shared.halves[threadIdx.x];
    return p.at<Bits<T>>(w.at)[w.slot(half / 2, y / 2, half % 2 * 4 + i, kClass == 0)];
  }

  template <int kRow>
  GOSZ_DEVICE void fetch_own(int stage, u32 y, u32 up_codes) const {
    constexpr int kOnlyOdd = kShift && !kRow;
    if constexpr (!kEncodes) {
      start_cached_copy(slot(stage, kCodeRows).codes[kRow], p.at<u32>(0) + (code_at + y * s.pitch));
    } else if constexpr (kInPlace) {
      start_cached_copy(slot(stage, kBandRows + kRow * kWarps).four, array() + (array_at[0] + y * s.stride_y));
    } else {
      GOSZ_UNROLL
      for (int i = kOnlyOdd; i < 4; i += 1 + kOnlyOdd) {
        start_cached_copy(slot(stage, kBandRows + kRow * kWarps).four.at[i], array() + (array_at[i] + y * s.stride_y));
      }
    }
    if constexpr (kEncodes && kOnlyOdd) {
      start_cached_copy(slot(stage, kCodeRows).codes[0], p.at<u32>(0) + (up_codes + y / 2 * s.up_pitch));
    }
  }

  // The rows of the level that a step needs: each band's newest, and the two that it settles.
  struct Rows {
    u32 bands[2], own[2];
  };
  GOSZ_DEVICE Rows rows_at(int y) const {
    return {{image(y + newest(0)), image(y + newest(1))}, {image(y + kLead), image(y)}};
  }

  template <bool kIsWarm>
  GOSZ_DEVICE void fetch(int stage, int y, const Rows& rows) const {
    const Sources from = kShift ? kept_sources() : sources;
    GOSZ_UNROLL
    for (int band = 0; band < kBands; band++) {
      GOSZ_UNROLL
      for (int turn = 0; turn < kTurns; turn++) {
        if (turn && int(warp) + (turn - 1) * kWarps >= spread(band)) break;
        Slot& to = slot(stage, band * (kWarps + spread(0)) + turn * kWarps);
        // An even row's number is twice that above, and a row above has twice as many values as this one has words.
        if (kShift) start_cached_copy(to.evens, p.at<T>(0) + (from.planes[band][turn] + rows.bands[band] * s.pitch));
        else start_cached_copy(to.four, values() + (from.planes[band][turn] + rows.bands[band] * value_pitch()));
      }
    }
    if (kIsWarm || y >= start) fetch_own<0>(stage, rows.own[0], from.up_codes);
    if (kIsWarm || y > begin) fetch_own<1>(stage, rows.own[1], 0);
  }

  GOSZ_DEVICE Four band_row(int stage, int row) const {
    if (!kShift) return slot(stage, row).four;
    const Two evens = slot(stage, row).evens;
    return {{evens.at[0], 0, evens.at[1], 0}};
  }

  // Moves a band's part of `near` on by a step.
  template <int kBand>
  GOSZ_DEVICE void take_in(int stage) {
    constexpr int kSpread = spread(kBand), kLast = kMiddle + newest(kBand), kFirstRow = kBand * (kWarps + spread(0));
    GOSZ_UNROLL
    for (int dz = kSpread % 2; dz <= kSpread; dz += 2) {
      GOSZ_UNROLL
      for (int i = kBand; i < kLast; i += 2) near[dz][i] = near[dz][i + 2];
      near[dz][kLast] = band_row(stage, kFirstRow + (kSpread - dz) / 2);
      const Four above = band_row(stage, kFirstRow + (kSpread + dz) / 2);
      GOSZ_UNROLL
      for (int i = 0; i < 4 && dz; i += 1 + kShift) near[dz][kLast].at[i] += above.at[i];
    }
  }

  // What the lanes have for place X, counted from this lane's first. Rows are mirrored at their ends.
  template <int X>
  GOSZ_DEVICE T along(const Four& row) const {
    if constexpr (X < 0) {
      const T other = from_below(row.at[X + 4], 1), mirrored = along<-X>(row);
      return is_left ? mirrored : other;
    } else if constexpr (X > 3) {
      const T other = from_next_lane(along<X - 4>(row)), mirrored = along<6 - X>(row);
      return is_right ? mirrored : other;
    } else {
      return row.at[X];
    }
  }

  // Adds each tap's weight times its rows to the sums for its dx, before any shift along x.
  template <int kRow, int kOddPlaces, bool kOwnRow>
  GOSZ_DEVICE void accumulate(Four (&sums)[kReach + 1], const Four& own_row) const {
    constexpr bool kIsHeld = 2 * kRow + kOddPlaces < kHeld;
    const auto* const weights = reinterpret_cast<const Four*>(shared.filters.weights[filter_of(kRow, kOddPlaces)]);
    each<stencil(kRow, kOddPlaces).count>([&](auto number) {
      constexpr int k = decltype(number)::value;
      constexpr Tap t = stencil(kRow, kOddPlaces).taps[k];
      constexpr bool kIsFirst = stencil(kRow, kOddPlaces).first_with(t.dx) == k;
      if constexpr (t.is_in_own_row() == kOwnRow) {
        const Four* rows = kOwnRow         ? &own_row
                           : kRow && !t.dz ? own + kMiddle
                                           : near[t.dz] + kMiddle + (kRow ? 0 : kLead);
        const T weight = kIsHeld ? held_weights[kRow][kOddPlaces][k] : weights[k / 4].at[k % 4];
        GOSZ_UNROLL
        for (int i = (kOddPlaces + t.dx) % 2; i < 4; i += 2) {
          const T sum = t.dy ? rows[-t.dy].at[i] + rows[t.dy].at[i] : rows->at[i];
          sums[t.dx].at[i] = kIsFirst ? weight * sum : fma(weight, sum, sums[t.dx].at[i]);
        }
      }
    });
  }

  template <int kRow, int X>
  GOSZ_DEVICE T predict(const Four (&sums)[kReach + 1]) const {
    T total;
    each<kReach + 1>([&](auto distance) {
      constexpr int dx = decltype(distance)::value;
      if constexpr (stencil(kRow, X % 2).first_with(dx) >= 0) {
        const T part = dx ? along<X - dx>(sums[dx]) + along<X + dx>(sums[dx]) : sums[0].at[X];
        total = dx == (kShift && !kRow) ? part : total + part;
      }
    });
    return total;
  }

  // Codes or restores a row's two places of one parity.
  template <int kRow, int kOddPlaces>
  GOSZ_DEVICE void settle_pair(const Four (&sums)[kReach + 1], Four& row, int y, bool is_kept) {
    const T predicted[2] = {predict<kRow, kOddPlaces>(sums), predict<kRow, kOddPlaces + 2>(sums)};
    const Quantizer<T> q = quantizer();
    T pair[2];
    if constexpr (kEncodes) {
      const T originals[2] = {x.at[kOddPlaces], x.at[kOddPlaces + 2]};
      const u32 two = inputs.settle(p, q, range(), shared.filters.mask, shared.last, pair, originals, predicted,
                                    [&](u32 i, Bits<T> bits) {
                                      if (is_kept) wide<kRow>(y, 2 * i + kOddPlaces) = bits;
                                    });
      codes = kOddPlaces ? permute(codes, two, kShift && !kRow ? joiner : 0x5140) : two;
    } else {
      restore_pair<kOddPlaces>(pair, codes, q.step, predicted,
                               [&](u32 i) { return wide<kRow>(image(y), 2 * i + kOddPlaces); });
    }
    row.at[kOddPlaces] = pair[0], row.at[kOddPlaces + 2] = pair[1];
  }

  // Puts a row of level 0 in the array.
  template <int kRow>
  GOSZ_DEVICE void write_out(Four row, u32 y, bool is_in_strip) {
    const bool is_kept = is_in_strip && is_owner;
    const Range<T> range = this->range();
    if constexpr (kInPlace) {
      Range<T> own = {row.at[0], row.at[0]};
      GOSZ_UNROLL
      for (int i = 1; i < 4; i++) own.add(row.at[i]);
      const bool is_stray = (own.low < range.low) | (own.high > range.high);
      // The odd planes need the values as the encoder had them, so clamp_strays sees to those afterwards.
      if (kPlanes == kEven && is_kept) strays[kRow] = 2 * strays[kRow] + is_stray;
      if (kPlanes != kEven && any_lane(is_stray)) {
        GOSZ_UNROLL
        for (T& value : row.at) value = clamped(value, range);
      }
      if (is_kept) *reinterpret_cast<Four*>(array() + (array_at[0] + y * s.stride_y)) = row;
    } else {
      __syncwarp();
      shared.last[threadIdx.x] = row;
      __syncwarp();
      GOSZ_UNROLL
      for (int i = 0; i < 4; i++) {
        const T value = clamped(shared.last[32 * warp + 8 * i + lane() / 4].at[lane() % 4], range);
        if (is_in_strip && array_at[i] != kNoPlace) array()[array_at[i] + y * s.stride_y] = value;
      }
    }
  }

  template <int kRow>
  GOSZ_DEVICE Four settle_row(int stage, int y, bool is_in_strip) {
    constexpr int kOnlyOdd = kShift && !kRow;
    if constexpr (kEncodes) {
      x = slot(stage, kBandRows + kRow * kWarps).four;
      if (kOnlyOdd) codes = slot(stage, kCodeRows).codes[0];
    } else {
      codes = slot(stage, kCodeRows).codes[kRow];
    }
    const bool is_kept = is_in_strip && is_owner;
    Four row = {}, even_sums[kReach + 1], odd_sums[kReach + 1];
    accumulate<kRow, 1, false>(odd_sums, row);
    if constexpr (kOnlyOdd) {
      row = near[0][kMiddle + kLead];
    } else {
      accumulate<kRow, 0, false>(even_sums, row);
      settle_pair<kRow, 0>(even_sums, row, y, is_kept);
    }
    accumulate<kRow, 1, true>(odd_sums, row);
    settle_pair<kRow, 1>(odd_sums, row, y, is_kept);

    const bool is_finest = kInPlace || s.level == 0;
    if (kEncodes && is_kept) p.at<u32>(0)[code_at + y * s.pitch] = codes;
    if constexpr (!kEncodes) {
      if (is_finest) write_out<kRow>(row, y, is_in_strip);
    }
    if (!kWritesArray && (kPlanes == kEven || !is_finest) && is_kept) {
      *reinterpret_cast<Four*>(values() + (value_at + y * s.nx)) = row;
    }
    return row;
  }

  // Settles no row, the even one, or both.
  template <int kRows>
  GOSZ_DEVICE void step(int y) {
    const int ahead = y + 2 * (kStages - 1);
    const Rows rows = rows_at(ahead);
    await_copies<kStages - 2>();
    // After it, this step's rows are there from all warps, and none still reads the stage of the step before.
    if (kPlanes != kFlat) __syncthreads();
    if (ahead < stop) fetch<kRows == 2>(before, ahead, rows);
    const int stage = now;
    before = now, now = now + 1 < kStages ? now + 1 : 0;
    take_in<0>(stage);
    if constexpr (kRows > 0) {
      GOSZ_UNROLL
      for (int i = kMiddle - kLead; i < kMiddle + kLead; i += 2) own[i] = own[i + 2];
      own[kMiddle + kLead] = settle_row<0>(stage, y + kLead, u32(y + kLead - begin) < u32(end - begin));
      if constexpr (!kShift) take_in<1>(stage);
    }
    if constexpr (kRows > 1) settle_row<1>(stage, y, true);
  }

  GOSZ_DEVICE void finish() {
    if constexpr (kEncodes) {
      inputs.report(p);
      // The rest of a row's last column has no places.
      if (!is_owner || !is_right || s.nx % kColumnLen == 0) return;
      GOSZ_NO_UNROLL
      for (int y = begin; y < end; y++) p.at<u32>(0)[code_at + y * s.pitch + 1] = kZeroCodes;
    } else {
      // The memory for the even planes is free, and has room for a stray of each row.
      GOSZ_UNROLL
      for (int row = 0; row < 2; row++) {
        const u32 last = array_at[0] + (end - 1 - (end - 1 - row) % 2) * s.stride_y;
        if (strays[row]) p.at<Stray>(p.grid().levels[0].values)[atomicAdd(&p.work().strays, 1u)] = {last, strays[row]};
      }
    }
  }

 public:
  GOSZ_DEVICE Sweep(const ans::Call& call, const Strips& s) : p{call}, s(s) {}

  GOSZ_DEVICE void run() {
    begin = blockIdx.x / s.across * 2 * s.height, end = lesser(begin + 2 * s.height, s.ny);
    start = begin + 1 < end ? begin + 1 - 2 * kLead : begin - kLead, stop = warp_max(begin + 1 < end ? end : start + 1);
    ans::copy_in(shared.filters, p.filters<T>(s.level));
    if constexpr (kEncodes) ans::copy_in(shared.last, p.work().sieve);
    // A row outside the level must come out as its mirror image does.
    for (u32 i = threadIdx.x; i < kImages; i += 32 * kWarps) shared.images[i] = mirror(begin - kMargin + i, s.ny);
    aim();
    __syncthreads();
    if constexpr (kHeld > 0) hold_filters();
    int y = start - 2 * (newest(0) - kLead);
    GOSZ_UNROLL
    for (int k = 0; k < kStages - 1; k++) {
      if (k) await_copies<kStages>();
      fetch<false>(k, y + 2 * k, rows_at(y + 2 * k));
    }
    GOSZ_NO_UNROLL
    for (; y < start; y += 2) step<0>(y);
    GOSZ_NO_UNROLL
    for (; y < lesser(begin, stop); y += 2) step<1>(y);
    // Two steps at a time halve the moves that shift the rows along.
    constexpr int kAtOnce = kInPlace ? 2 : 1;
#pragma unroll kAtOnce
    for (; y < stop; y += 2) step<2>(y);
    finish();
  }
};

template <class T, Planes kPlanes, bool kEncodes, bool kInPlace>
GOSZ_DEVICE void sweep(const ans::Call& call, const Strips& s) {
  if (kEncodes || any_lane(call.is_coded())) Sweep<T, kPlanes, kEncodes, kInPlace>(call, s).run();
}

// Clamps the few values that the sweep of the even planes has left outside the array's range.
GOSZ_DEVICE void clamp_strays(const ans::Call& call) {
  if (!call.is_coded()) return;
  using Four = Places<float, 4>;
  const Pyramid p = {call};
  const Range<float> range = p.filters<float>(0).range;
  const u32 count = p.work().strays, stride = 2 * p.grid().stride_y;
  for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const Stray stray = p.at<Stray>(p.grid().levels[0].values)[i];
    for (u32 rows = stray.rows; rows;) {
      // Four loads are on their way at once. The last row may come twice.
      Four *places[4], values[4];
      GOSZ_UNROLL
      for (int k = 0; k < 4; k++, rows &= rows - 1) {
        float* const own = static_cast<float*>(call.array) + (stray.index - lowest_bit(rows) * stride);
        places[k] = k && !rows ? places[k - 1] : reinterpret_cast<Four*>(own), values[k] = *places[k];
      }
      GOSZ_UNROLL
      for (int k = 0; k < 4; k++) {
        for (float& value : values[k].at) value = clamped(value, range);
        *places[k] = values[k];
      }
    }
  }
}

}  // namespace multilevel
}  // namespace gosz
