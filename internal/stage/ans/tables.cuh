// Chooses, stores, reads and builds the table of one context. The twin of choice.go and tables.go.
//
// A whole warp makes each call. Lane l has the symbols l, l + 32 and l + 64.
#pragma once

#include "internal/stage/ans/decoder.cuh"
#include "stage/scan/scan.cuh"

namespace gosz {
namespace ans {

constexpr u32 kCostBits = 12, kMaxRoot = 255, kMaxNorm = 4095, kDistanceOrder = 1, kNormOrder = 4, kBunchLen = 8,
              kCountsInShare = 3;

// An encoder's entry has the slots of all other symbols, the start, and the count of raw bits.
constexpr u32 kOthersAt = 20, kStartAt = 8;

GOSZ_DEVICE u32 coding_entry(u32 start, u32 frequency, u32 width) {
  return (kSlots - frequency) % kSlots << kOthersAt | start << kStartAt | width;
}

// Takes the number of an entry from the first raw one. It is the inverse of raw_step_of.
GOSZ_DEVICE u32 raw_coding_entry(u32 number) {
  if (number <= kStepBits) return coding_entry(0, kSlots, number);
  const u32 marked = number - (kStepBits - 1), low = highest_bit(marked);
  return coding_entry(marked - (1 << low), kSlots, kStepBits + low);
}

constexpr u32 kInLane = (kMaxSymbols + 31) / 32;
using PerSymbol = u32[kInLane];

// Calls f(k, symbol) for each of the lane's symbols, be they in the alphabet or not.
template <class F>
GOSZ_DEVICE void each_symbol(F f) {
  GOSZ_UNROLL
  for (u32 k = 0; k < kInLane; k++) f(k, 32 * k + lane());
}

// Returns the sum of f(k, symbol) over all symbols.
template <class F>
GOSZ_DEVICE auto sum_of(F f) {
  decltype(f(0u, 0u)) sum = 0;
  each_symbol([&](u32 k, u32 s) { sum += f(k, s); });
  return warp_reduce(sum, [](auto a, auto b) { return a + b; });
}

// Returns the sum of x over the lanes below, plus a total, to which it adds those of all lanes.
GOSZ_DEVICE u32 running_sum(u32 x, u32& total) {
  const u32 inclusive = total + scan::warp_inclusive(x);
  total = from_lane(inclusive, 31);
  return inclusive - x;
}

// A square root, rounded down, of a number under 2^24.
GOSZ_DEVICE u32 root_of(u32 n) {
  const u32 nearly = u32(sqrtf(float(n)));
  return nearly - (nearly * nearly > n);
}

// Some bits, the first lowest.
struct Field {
  u32 bits = 0, width = 0;

  static GOSZ_DEVICE Field of_signed(int x, u32 order) {
    const u32 z = records::zigzag(x), high = (z >> order) + 1, prefix = highest_bit(high);
    return Field{(1u << prefix) - 1, prefix + 1}.then({high - (1 << prefix), prefix}).then({low_bits(z, order), order});
  }

  GOSZ_DEVICE Field then(Field next) const { return {bits | next.bits << width, width + next.width}; }

  // Adds it to words that are zero there, while other threads add theirs.
  GOSZ_DEVICE void put(u32* words, u32 at) const {
    const u64 shifted = u64(bits) << at % 32;
    if (u32(shifted)) atomicOr(words + at / 32, u32(shifted));
    if (shifted >> 32) atomicOr(words + at / 32 + 1, u32(shifted >> 32));
  }
};

// A table as it is stored.
struct Choice {
  u32 builtin, is_own, norm;
  PerSymbol roots;
};

// The slots of a lane's symbols.
struct Parts {
  PerSymbol starts, frequencies;
};

struct ContextTable {
  const Context context;
  const Alphabet& alphabet;

  GOSZ_DEVICE ContextTable(const Plan& plan, u32 number)
      : context(plan.context_list[number]), alphabet(plan.alphabets[context.kind]) {}

  GOSZ_DEVICE bool has(u32 symbol) const { return symbol < context.symbols; }

  // Returns the root that a symbol would have in the built-in table, and sets the order of its code.
  GOSZ_DEVICE int expected(u32 builtin, u32 norm, u32 symbol, u32& order) const {
    const u32 root = lesser((norm * alphabet.builtins[builtin].roots[symbol] + 512) >> 10, kMaxRoot);
    order = greater(bit_length(root), 2u) - 2;
    return root;
  }

  // Calls put(a field, where it goes) in some lane for each part of a stored table, and returns its bits.
  template <class Put>
  GOSZ_DEVICE u32 spell(const Choice& own, Put put) const {
    if (!own.is_own && own.builtin == context.usual) return 1;
    const Field kind =
        Field{1 | own.is_own << 1, 2}.then(Field::of_signed(own.builtin - context.usual, kDistanceOrder));
    if (lane() == 0) put(kind, 0);
    if (!own.is_own) return kind.width;
    const Field norm = Field::of_signed(records::unzigzag(own.norm), kNormOrder);
    if (lane() == 0) put(norm, kind.width);
    u32 bits = kind.width + norm.width;
    each_symbol([&](u32 k, u32 s) {
      const u32 has_share = u8(ballot(own.roots[k]) >> lane() / kBunchLen * kBunchLen) != 0;
      Field field = has(s) && s % kBunchLen == 0 ? Field{has_share, 1} : Field{};
      if (has(s) && has_share) {
        u32 order;
        const int root = expected(own.builtin, own.norm, s, order);
        field = field.then(Field::of_signed(own.roots[k] - root, order));
      }
      put(field, running_sum(field.width, bits));
    });
    return bits;
  }

  // The inverse of spell. Any bits give some table.
  GOSZ_DEVICE Choice read(records::Reader& r) const {
    Choice own = {context.usual};
    if (!r.take(1)) return own;
    own.is_own = r.take(1);
    own.builtin = lesser(greater(int(context.usual) + r.take_signed(kDistanceOrder), 0), int(kBuiltins - 1));
    if (!own.is_own) return own;
    own.norm = lesser(records::zigzag(r.take_signed(kNormOrder)), kMaxNorm);
    int roots[kInLane];
    PerSymbol orders;
    each_symbol([&](u32 k, u32 s) { roots[k] = expected(own.builtin, own.norm, has(s) ? s : 0, orders[k]); });
    each_symbol([&](u32 k, u32) {
      // Only the codes' lengths must be found in turn. Each lane notes where its own starts.
      const records::Reader before = r;
      u32 skipped = 0, own_skipped = 0;
      bool has_share = false;
      GOSZ_NO_UNROLL
      for (u32 first = 0; first < 32 && has(32 * k + first); first += kBunchLen) {
        if (skipped++, !r.take(1)) continue;
        const u32 end = lesser(first + kBunchLen, context.symbols - 32 * k);
        has_share |= lane() >= first && lane() < end;
        GOSZ_NO_UNROLL
        for (u32 i = first; i < end; i++) {
          own_skipped = lane() == i ? skipped : own_skipped;
          skipped += r.skip_signed(from_lane(orders[k], i));
        }
      }
      const int root = roots[k] + before.after(own_skipped).take_signed(orders[k]);
      own.roots[k] = has_share ? lesser(greater(root, 0), int(kMaxRoot)) : 0;
    });
    return own;
  }

  // Returns the table for some counts, and sets about what its symbols then cost. `costs` has that of each frequency.
  GOSZ_DEVICE Choice choose(const PerSymbol& counts, const u16* costs, u64& cost) const {
    const auto weighted = [&](auto weight) {
      return sum_of([&](u32 k, u32 s) { return counts[k] ? u64(counts[k]) * weight(k, s) : 0; });
    };
    const auto cost_in = [&](u32 builtin) {
      return weighted([&](u32, u32 s) { return alphabet.builtins[builtin].costs[s]; });
    };
    Choice chosen = {context.usual}, own = {context.usual, true};
    const u64 total = weighted([](u32, u32) { return 1u; }), usual_cost = cost = cost_in(context.usual);
    if (total == 0) return chosen;
    for (int direction = 1; direction >= -1; direction -= 2) {
      for (u32 next = own.builtin + direction; next < kBuiltins; next += direction) {
        const u64 next_cost = cost_in(next);
        if (next_cost >= cost) break;
        own.builtin = next, cost = next_cost;
      }
    }
    u64 stored = (1 + records::signed_len(own.builtin - context.usual, kDistanceOrder)) << kCostBits;
    if (usual_cost <= cost + stored) {
      cost = usual_cost, stored = 0;
    } else {
      chosen.builtin = own.builtin;
    }

    u32 most = kCountsInShare * kMaxRoot * kMaxRoot;
    each_symbol([&](u32 k, u32) { most = greater(most, counts[k]); });
    most = warp_max(most);
    each_symbol([&](u32 k, u32) {
      const u32 share = u32(u64(counts[k]) * 4 * kMaxRoot * kMaxRoot / most);
      own.roots[k] = counts[k] ? greater((root_of(share) + 1) / 2, 1u) : 0;
    });
    own.norm = root_of(sum_of([&](u32 k, u32) { return own.roots[k] * own.roots[k]; }));
    const u64 own_cost =
        (sum_of([&](u32 k, u32) { return u32(counts[k] != 0); }) << kCostBits) +
        weighted([&](u32 k, u32) { return costs[greater((u64(counts[k]) * kSlots + total / 2) / total, u64(1))]; });
    if (own_cost + (u64(spell(own, [](Field, u32) {}) - 1) << kCostBits) < cost + stored) chosen = own, cost = own_cost;
    cost += weighted([&](u32, u32 s) { return alphabet.widths[s]; }) << kCostBits;
    return chosen;
  }

  // Gives each symbol that has a share at least one slot. The likeliest comes first, and the rare ones last.
  GOSZ_DEVICE Parts deal(const Choice& own) const {
    PerSymbol shares;
    u32 ranked = 0;
    each_symbol([&](u32 k, u32 s) {
      shares[k] = !has(s) ? 0 : own.is_own ? own.roots[k] * own.roots[k] : alphabet.builtins[own.builtin].shares[s];
      ranked = greater(ranked, shares[k] << 8 | (255 - s));
    });
    const u32 likeliest = 255 - warp_max(ranked) % 256, total = sum_of([&](u32 k, u32) { return shares[k]; });
    const u32 rare = sum_of([&](u32 k, u32) { return u32(shares[k] && shares[k] * kSlots < total); });
    Parts p;
    u32 coarse = 0, fine = 0;
    each_symbol([&](u32 k, u32 s) {
      const u32 f =
          shares[k] && s != likeliest ? greater((2 * shares[k] * (kSlots - rare) + total) / (2 * total), 1u) : 0;
      const u32 in_coarse = running_sum(f >= kGrain ? f : 0, coarse), in_fine = running_sum(f < kGrain ? f : 0, fine);
      p.frequencies[k] = f, p.starts[k] = f >= kGrain ? in_coarse : in_fine;
    });
    const u32 first_fine = TableShape{context.symbols}.first_fine();
    const auto border = [&](u32 slot) { return slot < first_fine ? (slot + kGrain / 2) / kGrain * kGrain : slot; };
    each_symbol([&](u32 k, u32 s) {
      u32 &start = p.starts[k], &frequency = p.frequencies[k];
      if (s == likeliest) {
        start = 0, frequency = border(kSlots - fine - coarse);
      } else if (frequency >= kGrain) {
        start += kSlots - fine - coarse;
        frequency = border(start + frequency) - border(start), start = border(start);
      } else {
        start = frequency ? start + kSlots - fine : 0;
      }
    });
    return p;
  }

  // Sets the context's entries among a group's.
  GOSZ_DEVICE void set_coding(u32* entries, const Parts& p) const {
    each_symbol([&](u32 k, u32 s) {
      if (has(s))
        entries[context.entry + s] = coding_entry(p.starts[k], p.frequencies[k], alphabet.traits[s] & kWidthMask);
    });
  }

  // Sets the context's Table among a group's, and after the last of a kind the idle one.
  GOSZ_DEVICE void set_table(u8* tables, const Parts& p) const {
    const TableShape shape = {context.symbols};
    u8* const places = tables + context.table_at;
    u32* const words = reinterpret_cast<u32*>(places);
    each_symbol([&](u32 k, u32 s) {
      const u32 entry = p.frequencies[k] << kFrequencyAt | p.starts[k] << kDecodingStartAt;
      if (has(s)) words[shape.place_words() + s] = entry | alphabet.traits[s];
      const u32 first = shape.place_of(p.starts[k]), end = shape.place_of(p.starts[k] + p.frequencies[k]);
      // A lane sets a few places by itself, and the warp sets more.
      const bool is_few = end - first <= kGrain;
      GOSZ_UNROLL
      for (u32 i = 0; i < kGrain; i++) {
        if (is_few && first + i < end) places[first + i] = s * shape.scale();
      }
      for (u32 left = ballot(!is_few); left; left &= left - 1) {
        const u32 owner = lowest_bit(left), its_end = from_lane(end, owner);
        for (u32 i = from_lane(first, owner) + lane(); i < its_end; i += 32)
          places[i] = (32 * k + owner) * shape.scale();
      }
    });
    for (u32 i = lane(); context.ends_kind && i < shape.words(); i += 32) {
      words[shape.words() + i] = i == shape.place_words() ? kIdleEntry : 0;
    }
  }
};

// A thread block of one warp takes a table. It leaves the counts at zero.
GOSZ_DEVICE void fit_table(const Call& call) {
  __shared__ StoredTable stored;
  Plan& plan = *call.plan;
  const u32 group = blockIdx.x / plan.contexts, number = blockIdx.x % plan.contexts;
  const ContextTable table(plan, number);
  u32 *const totals = plan.counts + group * plan.group_len() + table.context.entry, *const entries =
                                                                                        plan.entries +
                                                                                        group * plan.group_len();
  // The search goes through the built-in tables one by one, and the array has pushed them out of the cache.
  for (u32 at = 128 * lane(); at < sizeof(Alphabet); at += 32 * 128) {
    prefetch(reinterpret_cast<const u8*>(&table.alphabet) + at);
  }
  PerSymbol counts = {};
  each_symbol([&](u32 k, u32 s) {
    if (table.has(s)) counts[k] = totals[s], totals[s] = 0;
  });
  u64 cost;
  const Choice own = table.choose(counts, plan.costs, cost);
  table.set_coding(entries, table.deal(own));
  for (u32 i = lane(); number == 0 && i < kRawEntries; i += 32) entries[plan.first_raw + i] = raw_coding_entry(i);

  for (u32 i = lane(); i < sizeof stored.words / 4; i += 32) stored.words[i] = 0;
  __syncwarp();
  const u32 bits = table.spell(own, [&](Field field, u32 at) { field.put(stored.words, at); });
  __syncwarp();
  StoredTable& out = plan.stored_tables[blockIdx.x];
  for (u32 i = lane(); 32 * i < bits; i += 32) out.words[i] = stored.words[i];
  if (lane() == 0) out.bits = bits, atomicAdd(&plan.tally.cost, cost);
}

}  // namespace ans
}  // namespace gosz
