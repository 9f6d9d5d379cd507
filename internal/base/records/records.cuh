// Short strings of bits, which one thread writes or reads. The twin of records.go.
#pragma once

#include "gpu/intrinsics.cuh"

namespace gosz {
namespace records {

struct Record {
  u32 length;
  u32 words[255];
};

GOSZ_DEVICE u32 zigzag(int x) { return u32(x) << 1 ^ u32(x >> 31); }
GOSZ_DEVICE int unzigzag(u32 z) { return int(z >> 1 ^ -(z & 1)); }
GOSZ_DEVICE u32 signed_len(int x, u32 order) { return 2 * bit_length((zigzag(x) >> order) + 1) - 1 + order; }

class Writer {
  Record& record;
  u64 pending = 0;
  u32 bits = 0, count = 0, length = 0;

  GOSZ_DEVICE void put_word() {
    record.words[count++] = u32(pending);
    if (u32(pending)) length = count;
    pending >>= 32;
  }

 public:
  GOSZ_DEVICE explicit Writer(Record& record) : record(record) {}

  GOSZ_DEVICE void put(u32 value, u32 width) {
    pending |= (value & ((1ull << width) - 1)) << bits;
    bits += width;
    if (bits >= 32) put_word(), bits -= 32;
  }

  GOSZ_DEVICE bool put_flag(bool flag) { return put(flag, 1), flag; }

  GOSZ_DEVICE void put_signed(int x, u32 order) {
    const u32 z = zigzag(x), prefix = bit_length((z >> order) + 1) - 1;
    put((1u << prefix) - 1, prefix + 1);
    put((z >> order) + 1, prefix);
    put(z, order);
  }

  GOSZ_DEVICE void close() { put_word(), record.length = length; }
};

class Reader {
  static constexpr u32 kMaxPrefix = 16;
  const u32* words;
  u32 length, next;  // in words
  u64 pending = 0;
  u32 bits = 0;

  // Leaves at least 32 bits pending.
  GOSZ_DEVICE void fill() {
    if (bits < 32) pending |= u64(next < length ? words[next] : 0) << bits, next++, bits += 32;
  }

 public:
  GOSZ_DEVICE explicit Reader(const Record& record) : words(record.words), length(record.length), next(0) {}

  // Reads so many words, from any of their bits on.
  GOSZ_DEVICE Reader(const u32* words, u32 length, u64 at) : words(words), length(length), next(u32(at / 32)) {
    take(at % 32);
  }

  GOSZ_DEVICE u64 at() const { return 32 * u64(next) - bits; }

  GOSZ_DEVICE u32 take(u32 width) {
    fill();
    const u32 value = u32(pending & ((1ull << width) - 1));
    pending >>= width, bits -= width;
    return value;
  }

  GOSZ_DEVICE int take_signed(u32 order) {
    fill();
    const u32 prefix = lowest_bit(~u32(pending) | 1 << kMaxPrefix);
    take(lesser(prefix + 1, kMaxPrefix));
    const u32 high = (1u << prefix | take(prefix)) - 1;
    return unzigzag(high << order | take(order));
  }

  // Passes over what take_signed would take, and returns its bits.
  GOSZ_DEVICE u32 skip_signed(u32 order) {
    fill();
    const u32 prefix = lowest_bit(~u32(pending) | 1 << kMaxPrefix), width = 2 * prefix + 1 + order;
    if (width <= 32) return pending >>= width, bits -= width, width;
    return take_signed(order), width - (prefix == kMaxPrefix);
  }

  // Returns a reader that is so many bits further on.
  GOSZ_DEVICE Reader after(u32 distance) const { return {words, length, at() + distance}; }
};

}  // namespace records
}  // namespace gosz
