// Fits and loads the tables of rANS coding. The twin of tables.go. Each function is for one thread.
#pragma once

#include "internal/base/records/records.cuh"
#include "internal/stage/ans/ans.cuh"

namespace gosz {
namespace ans {

constexpr u32 kContextsInRecord = 16, kBuiltInCount = 64;

struct Frequencies {
  u16 of[kTokens];
};

struct Builtins {
  Frequencies tables[kBuiltInCount];
  u16 costs[(1 << kScaleBits) + 2];

  GOSZ_DEVICE u64 cost(const u32* counts, const Frequencies& f) const {
    u64 total = 0;
    for (u32 t = 0; t < kTokens; t++) total += u64(counts[t]) * costs[f.of[t]];
    return total;
  }
};

struct Roots {
  static constexpr int kMax = 255;
  int of[kTokens];

  GOSZ_DEVICE void set(const u32* counts, u64 total) {
    const double scale = lesser(0.2, 16384 / double(total));
    for (u32 t = 0; t < kTokens; t++) of[t] = counts[t] ? greater(int(sqrt(counts[t] * scale) + 0.5), 1) : 0;
  }

  GOSZ_DEVICE void get_frequencies(Frequencies& f) const {
    u32 total = 0, used = 0, largest = 0, left = 1 << kScaleBits;
    for (u32 t = 0; t < kTokens; t++) {
      total += of[t] * of[t], used += of[t] > 0;
      if (of[t] > of[largest]) largest = t;
    }
    for (u32 t = 0; t < kTokens; t++) {
      f.of[t] = of[t] ? 1 + u32(of[t] * of[t]) * ((1 << kScaleBits) - used) / total : 0;
      left -= f.of[t];
    }
    f.of[largest] += left;
  }

  GOSZ_DEVICE u32 last() const {
    u32 t = kAnyNumber;
    while (t && !of[t]) t--;
    return t;
  }

  // Calls f(token, the root that it is stored against, the order of its code) for each root that is stored.
  template <class F>
  GOSZ_DEVICE void each(u32 last, F f) const {
    GOSZ_NO_UNROLL
    for (u32 t = 0; t < kTokens; t++) {
      const int previous = t && t <= last ? of[t - 1] : 0;
      if (t <= last || t >= kExact) f(t, previous, t ? greater(bit_length(previous), 3u) - 3 : 4);
    }
  }
};

enum TableKind : u32 { kUnusedTable, kBuiltInTable, kOwnTable };

// How one context's table is stored.
struct Choice {
  u32 kind, built_in;
  Roots own;

  // It is given the best built-in table, and what that costs.
  GOSZ_DEVICE void set(const u32* counts, const Builtins& b, u32 best, u64 least) {
    u64 total = 0;
    for (u32 t = 0; t < kTokens; t++) total += counts[t];
    kind = kUnusedTable, built_in = best;
    if (!total) return;
    own.set(counts, total);
    Frequencies f;
    own.get_frequencies(f);
    u64 cost = b.cost(counts, f);
    own.each(own.last(),
             [&](u32 t, int previous, u32 order) { cost += records::signed_len(own.of[t] - previous, order) << 8; });
    kind = least <= cost ? kBuiltInTable : kOwnTable;
  }

  GOSZ_DEVICE void write(records::Writer& w) const {
    w.put(kind, 2);
    if (kind == kBuiltInTable) w.put(built_in, 6);
    if (kind != kOwnTable) return;
    w.put(own.last(), 5);
    own.each(own.last(), [&](u32 t, int previous, u32 order) { w.put_signed(own.of[t] - previous, order); });
  }

  // A table of any other kind has the first token alone.
  GOSZ_DEVICE void read(records::Reader& r) {
    for (int& root : own.of) root = 0;
    kind = r.take(2);
    if (kind == kBuiltInTable) built_in = r.take(6);
    if (kind != kOwnTable) return;
    own.each(r.take(5), [&](u32 t, int previous, u32 order) {
      own.of[t] = lesser(greater(previous + r.take_signed(order), 0), int(Roots::kMax));
    });
  }

  GOSZ_DEVICE void get_shares(Share* shares, const Builtins& b) const {
    Frequencies f;
    if (kind == kBuiltInTable) {
      f = b.tables[built_in];
    } else {
      own.get_frequencies(f);
    }
    for (u32 t = 0, start = 0; t < kTokens; start += f.of[t++]) shares[t] = start | u32(f.of[t]) << 16;
  }
};

}  // namespace ans
}  // namespace gosz
