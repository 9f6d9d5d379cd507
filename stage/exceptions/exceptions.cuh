// Stores the values of a strip that have no code. The twin of internal/stage/exceptions.
// The whole warp must make each call.
#pragma once

#include "stage/quantize/quantize.cuh"
#include "stage/scan/scan.cuh"

namespace gosz {
namespace exceptions {

enum Kind : u32 { kNone, kOneValue, kTwoValues, kListed };
constexpr int kKindBits = 2;

template <class B>
GOSZ_DEVICE void put_value(u32* dst, B bits) {
  dst[0] = u32(bits);
  if constexpr (sizeof(B) == 8) dst[1] = u32(bits >> 32);
}

template <class B>
GOSZ_DEVICE B get_value(const u32* src) {
  if constexpr (sizeof(B) == 8) return load_pair(src);
  return load_constant(src);
}

// The first member of a set, or else `first`. A loop, since an index that is not a constant would move the block out of
// registers.
template <class B>
GOSZ_DEVICE B first_of(const B (&values)[kBlockLen], u32 set, B first = 0) {
  GOSZ_UNROLL
  for (int i = kBlockLen - 1; i >= 0; i--) {
    if (set >> i & 1) first = values[i];
  }
  return first;
}

// Gives each missed value the code of a close neighbour, so that it does not disturb predictions. `first` is the
// block's first code that is not missed. If the warp has none, that of its first lane serves.
template <int kStride, class Code>
GOSZ_DEVICE void hide_behind(Code (&codes)[kBlockLen], u32 missed, u32 valid, Code first) {
  const u32 donors = ballot(valid & ~missed), so_far = donors & (2 * lanes_below() + 1);
  const Code seed = from_lane(first, so_far ? highest_bit(so_far) : donors ? lowest_bit(donors) : 0);
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) {
    if (missed >> i & 1) codes[i] = i < kStride ? seed : codes[i < kStride ? 0 : i - kStride];
  }
}

// `zero` is the code of zero.
template <int kStride>
GOSZ_DEVICE void hide(u32 (&codes)[kBlockLen], u32 missed, u32 valid, u32 zero) {
  hide_behind<kStride>(codes, missed, valid, first_of(codes, valid & ~missed, zero));
}

// A strip's section, from when its size is needed until its place is known.
template <class T>
class Section {
  using B = Bits<T>;
  static constexpr u32 kValueWords = sizeof(T) / 4;

  u32 head, missed, rest = 0;

  static GOSZ_DEVICE u32 set_words(u32 set, u32 parent) { return 2 + __popc(ballot(set && set != parent)); }

  static GOSZ_DEVICE u32* put_set(u32* dst, u32 set, u32 parent) {
    const u32 all = ballot(set && set == parent), some = ballot(set && set != parent);
    if (lane() < 2) dst[lane()] = lane() ? some : all;
    if (set && set != parent) dst[2 + __popc(some & lanes_below())] = set;
    return dst + 2 + __popc(some);
  }

  static GOSZ_DEVICE u32 fullest_lane(u32 set) { return 31 - (warp_max(__popc(set) << 5 | (31 - lane())) & 31); }

  // Guesses the commonest value of a set, and returns the members that have another.
  static GOSZ_DEVICE u32 split(const B (&values)[kBlockLen], u32 set, B& value) {
    value = from_lane(first_of(values, set), fullest_lane(set));
    u32 others = 0;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      if (values[i] != value) others |= 1u << i;
    }
    return set & others;
  }

 public:
  u32 words;  // the section's length
  bool uniform;  // whether every valid value is an exception that has the bits that `only` returns

  GOSZ_DEVICE Section() : head(0), missed(0), words(0), uniform(false) {}

  template <class Only>
  GOSZ_DEVICE Section(const B (&values)[kBlockLen], u32 missed, u32 valid, int note, Only only)
      : head(u32(note) << kKindBits), missed(missed), words(note != 0), uniform(!any_lane(valid)) {
    if (!any_lane(missed)) return;
    B value;
    rest = split(values, missed, value);
    words = 1 + set_words(missed, valid) + kValueWords;
    if (!any_lane(rest)) {
      head |= kOneValue;
      uniform = !any_lane(missed != valid) && value == only();
      return;
    }
    const bool listed = any_lane(split(values, rest, value));
    head |= listed ? kListed : kTwoValues;
    words += set_words(missed & ~rest, missed) + warp_sum(listed ? __popc(rest) : lane() == 0) * kValueWords;
  }

  // For a strip that has no note, and whose exceptions all have one value.
  static GOSZ_DEVICE Section of_one_value(u32 missed, u32 valid) {
    Section section;
    section.head = kOneValue, section.missed = missed, section.words = 1 + set_words(missed, valid) + kValueWords;
    return section;
  }

  GOSZ_DEVICE bool has_values() const { return head % (1 << kKindBits) != kNone; }

  // Writes the section. value_at(i) reads value i of the block again, which spares registers in the common case.
  template <class ValueAt>
  GOSZ_DEVICE void write(u32* dst, u32 valid, ValueAt value_at) const {
    if (lane() == 0) *dst = head;
    const u32 kind = head % (1 << kKindBits), common = missed & ~rest;
    if (kind == kNone) return;
    dst = put_set(dst + 1, missed, valid);
    // Each lane writes the values of `set` at dst, one after another.
    const auto put_values = [&](u32* dst, u32 set) {
      GOSZ_NO_UNROLL
      for (; set; set &= set - 1, dst += kValueWords) put_value(dst, value_at(lowest_bit(set)));
    };
    const auto first_member = [](u32 set) { return lane() == lowest_bit(ballot(set)) ? set & -set : 0; };
    put_values(dst, first_member(common));
    if (kind == kOneValue) return;
    dst = put_set(dst + kValueWords, common, missed);
    const u32 set = kind == kListed ? rest : first_member(rest);
    put_values(dst + (scan::warp_inclusive(__popc(set)) - __popc(set)) * kValueWords, set);
  }
};

// What quantization finds in a strip, besides its codes.
template <class T>
struct Quantized {
  Section<T> section;
  Range<T> range;  // of the ordinary values
  bool meets_fills;  // whether any fill value lies near them
};

// Sets the block's codes plus kOffset, with its exceptions hidden. only() gives the tile's first value.
template <u32 kOffset, bool kLine, class T, class Only>
GOSZ_DEVICE Quantized<T> quantize(u32 (&codes)[kBlockLen], Bits<T> (&values)[kBlockLen], u32 valid,
                                  const Quantizer<T>& quantizer, Only only) {
  int note;
  Range<T> range;
  bool meets_fills;
  const u32 missed = quantizer.template quantize<kOffset>(values, valid, note, range, meets_fills);
  const Section<T> section(values, missed, valid, note, only);
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) codes[i] = u32(values[i]);
  if (section.has_values()) hide<kLine ? 1 : 4>(codes, missed, valid, kOffset);
  return {section, range, meets_fills};
}

GOSZ_DEVICE int note(const u32* section, u32 words) { return words ? int(load_constant(section)) >> kKindBits : 0; }

// Writes what `finish` makes of the exceptions of a section that is not empty over `values`, and sets `missed` to their
// set. Returns whether the section is well formed.
template <class B, class Finish>
GOSZ_DEVICE bool patch(B (&values)[kBlockLen], u32& missed, const u32* section, u32 words, u32 valid, Finish finish) {
  constexpr u32 kValueWords = sizeof(B) / 4;
  u32 at = 1;
  const auto word = [&](u32 i) { return i < words ? load_constant(section + i) : 0; };
  const auto get_set = [&](u32 parent) {
    const u32 all = word(at), some = word(at + 1);
    const u32 set = some >> lane() & 1 ? word(at + 2 + __popc(some & lanes_below())) : -(all >> lane() & 1);
    at += 2 + __popc(some);
    return set & parent;
  };
  const auto spread_value = [&](u32 set) {
    const B value = at + kValueWords <= words ? finish(get_value<B>(section + at)) : 0;
    at += kValueWords;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      if (set >> i & 1) values[i] = value;
    }
  };

  const u32 kind = word(0) % (1 << kKindBits);
  if (kind == kNone) return words == 1;
  missed = get_set(valid);
  spread_value(missed);
  if (kind == kOneValue) return at == words;
  const u32 rest = missed & ~get_set(missed);
  if (kind == kTwoValues) {
    spread_value(rest);
    return at == words;
  }
  const u32 end = scan::warp_inclusive(__popc(rest));
  if (at + from_lane(end, 31) * kValueWords != words) return false;
  const u32* next = section + at + (end - __popc(rest)) * kValueWords;
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) {
    if (rest >> i & 1) {
      values[i] = finish(get_value<B>(next));
      next += kValueWords;
    }
  }
  return true;
}

}  // namespace exceptions
}  // namespace gosz
