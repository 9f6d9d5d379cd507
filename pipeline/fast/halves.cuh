// Floats of 16 bits on the fast path. There are so few that two tables in shared memory can stand for the scale and the
// quantizer together: codes by magnitude, and values by code. Each thread block works its table out from those two.
#pragma once

#include "pipeline/fast/kernels.cuh"
#include "pipeline/halves.cuh"

namespace gosz::fast {

template <int kFraction>
struct Half {
  using Wide = float;  // its position
  u16 bits;
};

// Changes a block's words a few at a time, with one copy of the code. They take turns at its start, since an index that
// is not a constant would move the block out of registers.
template <int kCount, class Change>
GOSZ_DEVICE void change_in_parts(Block& block, Change change) {
  GOSZ_NO_UNROLL
  for (int turn = 0; turn < kBlockLen / kCount; turn++) {
    u32 part[kCount];
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) part[i] = block[i];
    change(part);
    __syncwarp();
    GOSZ_UNROLL
    for (int i = kCount; i < kBlockLen; i++) block[i - kCount] = block[i];
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) block[kBlockLen - kCount + i] = part[i];
  }
}

// As Screen, but it takes the values themselves, and gives the codes of their positions.
template <int kFraction>
class HalfScreen {
  using Format = narrow::Floats<kFraction>;

 public:
  // It starts just below the first magnitude that has a code other than zero.
  struct Table {
    static constexpr u32 kLen = (kFraction == 7 ? 32 : 12) * Format::kBinade;
    alignas(16) u16 codes[kLen];
  };

 private:
  const Table& table;
  u32 less_first;  // in both halves
  float step, above;
  float safe;  // the greatest magnitude that the table serves, or a negative number
  float watched[2];  // the lane's share of the fill values, or NaN

 public:
  Range<float> seen = Range<float>::none();  // of the values that have passed

  // The whole thread block must call it, and pass a barrier before the first code is asked for.
  GOSZ_DEVICE HalfScreen(const Limits* limits, const narrow::Workspace* w, Table& table)
      : table(table), above(w->above) {
    const narrow::Map<Format> map(w);
    const Screen<float> screen(limits);
    const u32 first = max(Format::nearest(0.49 * w->scale.step) - 1, 0);
    const u32 last = min(first + Table::kLen - 1, u32(Format::kGreatest));
    GOSZ_NO_UNROLL
    for (u32 i = threadIdx.x; i < Table::kLen; i += blockDim.x) {
      table.codes[i] = u16(screen.code(map.plain_position(min(first + i, last))));
    }
    less_first = u16(-first) * kBothHalves, step = screen.value(Quantizer<float>::kFreeOffset + 1);

    const Fills fills = Fills::of(w->limits);
    GOSZ_UNROLL
    for (u32 k = 0; k < 2; k++) watched[k] = 32 * k + lane() < fills.count ? float(fills[32 * k + lane()]) : NAN;
    const float reach = map.plain_position(last);
    const bool serves = screen.is_plain({-reach, reach}) && fills.count <= 64 && !w->keeps_sign && !w->is_lossless;
    safe = serves ? Format::widen(last) : -1;
  }

  // The word of two values' codes, as pair_of makes it.
  GOSZ_DEVICE u32 codes(u32 pair) const {
    constexpr u32 kSize = sizeof(u16);
    const u32 at = add_halves_within(pair & ~kBias, less_first, (Table::kLen - 1) * kBothHalves);
    const u32 start = shared_address(table.codes);
    const u32 codes = pair_of(shared_half(add_products<false>(at, kSize, start)),
                              shared_half(add_products<false>(at, kSize << 8, start)));
    return codes - 2 * (codes & permute(pair, 0, 0xbb99));
  }

  // For a finite value of the format.
  static GOSZ_DEVICE u16 word_of(float x) {
    return Format::round(fabsf(x)) | (bit_cast<u32>(x) >> 16 & narrow::kSignBit);
  }

  GOSZ_DEVICE int code(float x) const { return short(codes(word_of(x))); }
  GOSZ_DEVICE float value(u32 code) const { return float(int(code)) * step; }

  // As ends_of_warp, for values in pairs. The whole warp must make this call and those that follow.
  static GOSZ_DEVICE Range<float> ends_of(const Pairs& pairs) {
    u32 smallest = pairs[0], negative = pairs[0], positive = pairs[0];
    GOSZ_UNROLL
    for (int i = 0; i < kBlockPairs; i += 2) {
      smallest = least_halves(smallest, pairs[i], pairs[i + 1]);
      negative = greatest_halves(negative, pairs[i], pairs[i + 1]);
      positive = greatest_signed_halves(positive, pairs[i], pairs[i + 1]);
    }
    smallest = warp_min(min(smallest, smallest << 16)), negative = warp_max(max(negative, negative << 16));
    positive = warp_max(max(int(positive), int(positive << 16)));
    return {Format::widen((int(negative) < 0 ? negative : smallest) >> 16),
            Format::widen((int(positive) < 0 ? smallest : positive) >> 16)};
  }

  GOSZ_DEVICE bool is_plain(const Range<float>& ends) const {
    const Range<float> near = {ends.low, ends.high + above};
    const bool is_safe = (fabsf(ends.low) <= safe) & (fabsf(ends.high) <= safe);
    return !any_lane(!is_safe | near.holds(watched[0]) | near.holds(watched[1]));
  }

  GOSZ_DEVICE bool is_special(float x) const { return any_lane((x != x) | (x == watched[0]) | (x == watched[1])); }

  GOSZ_DEVICE bool takes(const float (&)[kBlockLen], const Range<float>& ends, float& suspect) const {
    suspect = is_special(ends.high) ? ends.high : ends.low;
    return is_plain(ends);
  }
};

template <int kFraction>
struct Elements<Half<kFraction>> {
  using E = Half<kFraction>;
  using Format = narrow::Floats<kFraction>;
  using Map = narrow::Map<Format>;
  using Screen = HalfScreen<kFraction>;
  using Batch = Pairs;
  static constexpr u32 kZero = 0;

  static constexpr bool kHasTable = true;
  using EncoderTable = typename Screen::Table;
  struct alignas(16) DecoderTable {
    static constexpr int kLen = 16384;
    int first, last;  // the first word's code, as a Restorer gets it; and the last word, or -1 if there are too many
    u16 words[kLen];
  };

  const narrow::Workspace* workspace;

  GOSZ_DEVICE explicit Elements(const void* map) : workspace(static_cast<const narrow::Workspace*>(map)) {}
  GOSZ_DEVICE Map map() const { return Map(workspace); }

  GOSZ_DEVICE Screen begin_encoding(const Call& call, EncoderTable& table) const {
    return Screen(call.limits, workspace, table);
  }

  // The table reaches past both ends of the frame's range, so a code beyond it is clamped as its position would be.
  GOSZ_DEVICE bool begin_decoding(const Call& call, DecoderTable& table) const {
    if (any_lane(!find_tile<float>(call, 0).is_sound)) return false;
    const Restorer<float, kBox> floats(call.frame, call.limits);
    const float low = floorf(floats.range.low / floats.step) - 1, high = ceilf(floats.range.high / floats.step) + 1;
    const bool fits = high - low < DecoderTable::kLen && fabsf(low) < 0x1p20f;
    const int first = Quantizer<float>::shift_for(0) + (fits ? int(low) : 0), last = fits ? int(high - low) : -1;
    if (threadIdx.x == 0) table.first = first, table.last = last;
    GOSZ_NO_UNROLL
    for (int i = threadIdx.x; i <= last; i += blockDim.x) table.words[i] = map().word(floats.value(first + i));
    return true;
  }

  // Positions grow with their values, so the ends of those that passed the screen stand for all.
  GOSZ_DEVICE Range<float> end_encoding(const Screen& screen, const Range<float>&) const {
    if (screen.seen.is_empty()) return screen.seen;
    trailer::seal_of(workspace->limits)->add_range(screen.seen);
    const auto position = [&](float x) { return map().plain_position(Screen::word_of(x)); };
    return {position(screen.seen.low), position(screen.seen.high)};
  }

  // What is not finite is boxed at once, since widening may lose its bits.
  static GOSZ_DEVICE float value_of(u16 word) {
    return word % narrow::kSignBit < Format::kInfinity ? Format::widen(word) : Map::box(word);
  }
  static GOSZ_DEVICE float value(const E* p) { return value_of(load_constant(&p->bits)); }
  static GOSZ_DEVICE u32 exception(float x) { return bit_cast<u32>(x == x ? Map::box(Screen::word_of(x)) : x); }

  GOSZ_DEVICE u32 at(const E* p) const { return bit_cast<u32>(map().position(load_constant(&p->bits))); }
  GOSZ_DEVICE void set(E* p, u32 bits) const { p->bits = map().word(bit_cast<float>(bits)); }
};

template <int kFraction>
GOSZ_DEVICE Call nested(const Call& call, const Elements<Half<kFraction>>& elements) {
  return inside(call, elements.workspace);
}

// It takes plain strips in pairs, and masks as the survey of floats does. Any other strip makes the tile one to refuse:
// a lone warp would wait so long for the scale that the general path is several times quicker.
template <int kFraction, Layout kLayout>
class Survey<Half<kFraction>, kLayout, true> : public Survey<Half<kFraction>, kLayout, false> {
  using Base = Survey<Half<kFraction>, kLayout, false>;
  using Base::awkward, Base::plain, Base::screen;

 public:
  using Base::Base, Base::span;

  GOSZ_DEVICE void add_batch(const Pairs& pairs, u32 s, u32* slot) {
    const Range<float> ends = screen.ends_of(pairs);
    Slot<kLayout>::template put_pairs<Batching<float, kLayout>>(slot, 0, [&](u32 i) { return screen.codes(pairs[i]); });
    if (screen.is_plain(ends)) return plain.add(ends);
    float values[kBlockLen];
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) values[i] = Base::Elements::value_of(u16(pairs[i / 2] >> i % 2 * 16));
    awkward |= !this->add_doubtful(values, ends_of_warp(values), s, slot) && any_lane(this->tile.valid(s));
  }

  GOSZ_DEVICE void finish(const Limits*, u32, u32*) {
    screen.seen.add(plain);
    if (!plain.is_empty()) span.add({screen.code(plain.low), screen.code(plain.high), Span::kIsMixed});
    if (awkward) span.add(Span::refused());
  }
};

template <int kFraction, Layout kLayout>
class Restorer<Half<kFraction>, kLayout> : public Restorer<float, kLayout> {
  using E = Half<kFraction>;
  using Floats = Restorer<float, kLayout>;
  using Table = typename Elements<E>::DecoderTable;

  const Table* table;

 public:
  Elements<E> elements;

  GOSZ_DEVICE Restorer(const u32* frame, const Limits* limits, Elements<E> elements, const Table& table)
      : Floats(frame, limits), table(&table), elements(elements) {}

  GOSZ_DEVICE u32 element(u32 bits) const { return elements.map().word_in_line(bit_cast<float>(this->finish(bits))); }

  GOSZ_DEVICE Row repeated(u32 bits) const {
    const u32 pair = element(bits) * kBothHalves;
    return {{pair, pair}};
  }

  GOSZ_DEVICE void store(const Tile<E, kLayout>& tile, u32 s, Block& codes, Mask mask, int, u32* stage) const {
    const int less_first = -table->first, last = table->last;
    if (any_lane(last >= 0)) {
      GOSZ_UNROLL
      for (u32& code : codes) code = table->words[add_within(code, less_first, last)];
    } else {
      change_in_parts<4>(codes, [&](u32(&part)[4]) {
        // If they overlapped, the table's path would lose registers too.
        GOSZ_UNROLL
        for (u32& code : part) code = elements.map().word_in_line(this->value(code)), __syncwarp();
      });
    }
    mask.cover(codes);
    Floats::store_block(tile, s, codes, stage,
                        [](const Quad& q) { return Row{{pair_of(q.w[0], q.w[1]), pair_of(q.w[2], q.w[3])}}; });
  }
};

// No position is a fill value, so no strip of them is nudged.
template <int kFraction, Layout kLayout>
__device__ __noinline__ bool patch_strip(Tile<Half<kFraction>, kLayout> tile, u32 s, const u32* section, u32 words,
                                         Restorer<Half<kFraction>, kLayout> restorer) {
  u32 values[kBlockLen] = {}, missed = 0;
  __syncwarp();
  const bool ok = exceptions::patch(values, missed, section, words, tile.valid(s), [](u32 bits) { return bits; });
  GOSZ_NO_UNROLL
  for (; missed; missed &= missed - 1) {
    const u32 i = lowest_bit(missed), bits = restorer.finish(exceptions::first_of(values, missed));
    restorer.elements.set(tile.at(s, {lane(), i / 4, i % 4}), bits);
  }
  __syncwarp();
  return ok;
}

}  // namespace gosz::fast

#if GOSZ_ARCH == 0 || GOSZ_ARCH >= 800
// As GOSZ_REST_KERNELS and GOSZ_FAST_KERNELS, for f16 and bf16. A variant must have GOSZ_HALF_KERNELS too.
#define GOSZ_HALF_REST_KERNELS(name, predictor, coder) \
  GOSZ_REST_KERNEL_FOR(name##_rest_f16, float, halves_of<10>(GOSZ_CALL, map), predictor, coder) \
  GOSZ_REST_KERNEL_FOR(name##_rest_bf16, float, halves_of<7>(GOSZ_CALL, map), predictor, coder)
#define GOSZ_HALF_FAST_KERNELS(name, Predictor, CoderOf) \
  GOSZ_FAST_LAYOUTS(name, f16, fast::Half<10>, Predictor, CoderOf) \
  GOSZ_FAST_LAYOUTS(name, bf16, fast::Half<7>, Predictor, CoderOf)
#else
#define GOSZ_HALF_REST_KERNELS(name, predictor, coder)
#define GOSZ_HALF_FAST_KERNELS(name, Predictor, CoderOf)
#endif
