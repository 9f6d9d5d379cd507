// Turns a warp's strips into quantization codes in shared memory, and sets their exceptions aside.
#pragma once

#include "pipeline/fast/elements.cuh"
#include "stage/exceptions/exceptions.cuh"
#include "stage/tile/slots.cuh"

namespace gosz::fast {

// The least and the greatest of some codes, and what else is known of their strips.
struct alignas(16) Span {
  static constexpr u32 kHasSections = 1;
  static constexpr u32 kIsMixed = 2;  // not all values are one and the same exception
  static constexpr u32 kIsAwkward = 4;  // of vectors: it is not known yet

  int least, most;
  u32 flags;

  static GOSZ_DEVICE Span none() { return {0x7fffffff, -0x7fffffff, 0}; }
  static GOSZ_DEVICE Span refused() { return {0, 0x7fffffff, kIsMixed}; }
  GOSZ_DEVICE void add(const Span& s) { least = min(least, s.least), most = max(most, s.most), flags |= s.flags; }
};

// Where a warp's sections of exceptions wait until their strips are packed.
template <class T, Layout kLayout>
struct Annex {
  // Enough for a mask of one value in every block, where that is quick, and for a dozen or more scattered values. What
  // it takes, the spool loses.
  static constexpr u32 kWords = Batching<T, kLayout>::kIsOwnBlock ? kOwnStrips * (4 + 32) : 64;

  u32 words[kWords];
  struct {
    u16 first, count;
  } sections[kOwnStrips];

  // Puts the section of strip s after the `used` words, if it fits. value_at(i) is value i of the lane's block, as it
  // is to be stored. The whole warp must call it.
  template <class ValueAt>
  GOSZ_DEVICE void put(u32 used, u32 s, const exceptions::Section<T>& section, u32 valid, ValueAt value_at) {
    if (used + section.words <= kWords) section.write(words + used, valid, value_at);
    if (lane() == 0) sections[s % kOwnStrips] = {u16(used), u16(section.words)};
  }
};

template <class T>
struct Examined {
  Span span;
  Range<T> range;
  u32 section_words;
};

// Reads a strip again, and takes it through the general path's quantizer. It is rare, and stands apart so that it costs
// the others no registers. The whole warp must call it.
template <u32 kPairOffset, class E, Layout kLayout, class T>
__device__ __noinline__ Examined<T> examine(Tile<E, kLayout> tile, u32 s, const Limits* limits, u32* slot,
                                            Annex<T, kLayout>* annex, u32 annex_words) {
  using B = Bits<T>;
  const Quantizer<T> quantizer(limits);
  const u32 valid = tile.valid(s);
  B values[kBlockLen];
  tile.load_block(values, s);
  u32 codes[kBlockLen];
  const exceptions::Quantized<T> found = exceptions::quantize<Quantizer<T>::kFreeOffset, kLayout == kLine>(
      codes, values, valid, quantizer, [&] { return bit_cast<B>(load_constant(tile.origin)); });
  __syncwarp();
  Slot<kLayout>::put_block(slot, [&](u32 i) { return codes[i] + (i % 2 ? 0 : kPairOffset); });

  Span own = Span::none();
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) {
    if (valid >> i & 1) own.add({int(codes[i]), int(codes[i])});
  }
  const Span span = {~warp_max(~own.least), warp_max(own.most), !found.section.uniform * Span::kIsMixed};
  if (found.section.words) {
    annex->put(annex_words, s, found.section, valid, [&](u32 i) {
      return quantizer.settle(bit_cast<B>(load_constant(tile.at(s, {lane(), i / 4, i % 4}))), found.meets_fills);
    });
  }
  return {span, found.range, found.section.words};
}

// What a warp finds in its strips of one tile. The whole warp must make each call.
template <class E, Layout kLayout, bool kIsNarrow = (sizeof(E) < sizeof(Wide<E>))>
class Survey {
 protected:
  using T = Wide<E>;
  using Elements = fast::Elements<E>;
  using Screen = typename Elements::Screen;
  using Tile = fast::Tile<E, kLayout>;
  using Batching = typename Tile::Batching;
  using Slot = fast::Slot<kLayout>;
  using Annex = fast::Annex<T, kLayout>;
  using B = Bits<T>;
  static constexpr u32 kZero = Elements::kZero;

  Screen& screen;
  const Tile& tile;
  Annex& annex;
  u32 annex_words = 0;
  Range<T> plain = Range<T>::none();  // of the values whose codes follow from their range
  u32 awkward = 0;  // the strips that must be read again

  GOSZ_DEVICE void count_section(u32 s, u32 words) {
    annex_words += words, with_sections |= 1 << s % kOwnStrips;
    span.flags |= Span::kHasSections;
  }

  GOSZ_DEVICE void put_codes(const T (&values)[Batching::kLen], u32 batch, u32* slot) const {
    Slot::template put<Batching>(slot, batch % Batching::kBatches, [&](u32 i) { return screen.code(values[i]); });
  }

  // Hides each value that has the bits of a mask behind a neighbour, and returns their places.
  GOSZ_DEVICE u32 hide_mask(T (&values)[kBlockLen], T mask, u32 valid) const {
    u32 masked = 0;
    T first = 0;
    GOSZ_UNROLL
    for (int i = kBlockLen - 1; i >= 0; i--) {
      if (bit_cast<B>(values[i]) == bit_cast<B>(mask)) {
        masked |= 1u << i;
      } else {
        first = values[i];
      }
    }
    // Places outside the array repeat others, so they must lose the mask too.
    exceptions::hide_behind<4>(values, masked | ~valid, valid, first);
    return masked & valid;
  }

  // Takes a batch that its range does not show to be plain, and returns whether that worked. The commonest exception
  // by far is a mask of one value, which needs no second read if a lane holds its own block.
  GOSZ_DEVICE bool add_doubtful(T (&values)[Batching::kLen], Range<T> ends, u32 batch, u32* slot) {
    const u32 s = batch / Batching::kBatches, valid = tile.valid(s);
    u32 masked = 0;
    T mask = 0;
    GOSZ_NO_UNROLL
    for (bool may_have_mask = Batching::kIsOwnBlock;; may_have_mask = false) {
      T suspect;
      if (screen.takes(values, ends, suspect)) break;
      if (!may_have_mask || !screen.is_special(mask = suspect) || !any_lane(valid)) return false;
      if constexpr (Batching::kIsOwnBlock) {
        if (!any_lane(bit_cast<B>(ends.low) != bit_cast<B>(ends.high))) {
          masked = valid;
          Slot::put_block(slot, [](u32) { return kZero; });
          break;
        }
        masked = hide_mask(values, mask, valid);
        ends = ends_of_warp(values);
        put_codes(values, batch, slot);
      }
    }
    if (Batching::kIsOwnBlock && any_lane(masked)) {
      const auto section = exceptions::Section<T>::of_one_value(masked, valid);
      annex.put(annex_words, s, section, valid, [&](u32) { return Elements::exception(mask); });
      __syncwarp();
      count_section(s, section.words);
      if (!any_lane(masked != valid)) {
        const bool is_other = any_lane(bit_cast<B>(mask) != bit_cast<B>(Elements::value(tile.origin)));
        span.add({kZero, kZero, is_other * Span::kIsMixed});
        return true;
      }
    }
    plain.add(ends);
    return true;
  }

 public:
  static constexpr u32 kPairOffset = 0;  // by which a word of a slot exceeds what pair_of makes

  Span span = Span::none();
  Range<T> range = Range<T>::none();  // of the ordinary values
  u32 with_sections = 0;  // a bit for each of the warp's strips that has one

  GOSZ_DEVICE Survey(Screen& screen, const Tile& tile, Annex& annex) : screen(screen), tile(tile), annex(annex) {}

  // Puts the codes of one of the tile's batches in its strip's slot. It may change the values.
  GOSZ_DEVICE void add_batch(T (&values)[Batching::kLen], u32 batch, u32* slot) {
    const Range<T> ends = ends_of_warp(values);
    put_codes(values, batch, slot);
    if (screen.is_plain(ends)) {
      plain.add(ends);
    } else if (!add_doubtful(values, ends, batch, slot)) {
      awkward |= 1 << batch / Batching::kBatches % kOwnStrips;
    }
  }

  // Ends the survey.
  GOSZ_DEVICE void finish(const Limits* limits, u32 first_strip, u32* slots) {
    range = plain;
    if (!plain.is_empty()) span.add({int(screen.code(plain.low)), int(screen.code(plain.high)), Span::kIsMixed});
    GOSZ_NO_UNROLL
    for (; awkward; awkward &= awkward - 1) {
      const u32 i = lowest_bit(awkward), s = first_strip + i;
      if (!any_lane(tile.valid(s))) continue;
      const Examined<T> found = examine<kPairOffset>(tile, s, limits, slots + i * Slot::kWords, &annex, annex_words);
      __syncwarp();
      span.add(found.span), range.add(found.range);
      if (const u32 words = agreed(found.section_words)) count_section(s, words);
    }
  }
};

}  // namespace gosz::fast
