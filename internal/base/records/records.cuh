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
  const Record& record;
  const u32 length;
  u64 pending = 0;
  u32 bits = 0, count = 0;

 public:
  GOSZ_DEVICE explicit Reader(const Record& record) : record(record), length(record.length) {}

  GOSZ_DEVICE u32 take(u32 width) {
    if (bits < width) pending |= u64(count < length ? record.words[count++] : 0) << bits, bits += 32;
    const u32 value = u32(pending & ((1ull << width) - 1));
    pending >>= width, bits -= width;
    return value;
  }

  GOSZ_DEVICE int take_signed(u32 order) {
    u32 prefix = 0;
    while (prefix < kMaxPrefix && take(1)) prefix++;
    const u32 high = (1u << prefix | take(prefix)) - 1;
    return unzigzag(high << order | take(order));
  }
};

}  // namespace records
}  // namespace gosz
