// Builds a codebook from counts, and its tables from a stored codebook, a block for each book. The twin of book.go and
// model.go.

#include "gpu/order.cuh"
#include "stage/huffman/coder.cuh"
#include "stage/strips/strips.cuh"

namespace gosz {
namespace huffman {

constexpr int kRareShift = 16;

// Each thread has two symbols, and two places in any list of symbols.
constexpr u32 kBookThreads = kBins / 2;
#define GOSZ_EACH_OF_TWO(k, i) GOSZ_UNROLL for (u32 k = 0, i = threadIdx.x; k < 2; k++, i += kBookThreads)

GOSZ_DEVICE bool is_small(u32 symbol) { return symbol - (radius::kZero - rle::kSmall) <= 2 * rle::kSmall; }

// One step of a binary search for how many members of a sorted list are below x. It has no branch, so that searches
// overlap.
GOSZ_DEVICE void narrow(u32& count, u32 step, const u64* list, u32 n, u64 x) {
  count += (count + step <= n) & (list[lesser(count + step, n) - 1] < x) ? step : 0;
}

// Sorts a list of distinct keys with two threads for each, which count the keys below it. That takes only two barriers.
GOSZ_DEVICE void sort_by_rank(u64* list, u32 n) {
  const u32 i = threadIdx.x / 2, half = threadIdx.x % 2;
  const u64 key = list[lesser(i, n - 1)];
  u32 below = 0;
  for (u32 j = half; i < n && j < n; j += 2) below += list[j] < key;
  below += from_partner(below, 1);
  __syncthreads();
  if (i < n && !half) list[below] = key;
  __syncthreads();
}

// A bitonic sort, whose every exchange puts the lesser first, so that n need be no power of two.
GOSZ_DEVICE void sort_by_exchange(u64* list, u32 n) {
  GOSZ_NO_UNROLL
  for (u32 half = 1; half < n; half *= 2) {
    GOSZ_NO_UNROLL
    for (u32 step = half; step; step /= 2) {
      GOSZ_EACH_OF_TWO(k, pair) {
        const u32 low = 2 * pair - (pair & (step - 1)), high = low ^ (step == half ? 2 * half - 1 : step);
        if (high >= n) continue;
        const u64 a = list[low], b = list[high];
        if (b < a) list[low] = b, list[high] = a;
      }
      __syncthreads();
    }
  }
}

// Sets the lengths, in shared memory, from each thread's two counts. Returns the bits that they spend.
// In package-merge each item finds its own place in a level, by a binary search of the other list.
GOSZ_DEVICE u64 find_lengths(u8* lengths, const u32 (&counts)[2]) {
  constexpr int kSymbolBits = 11;
  __shared__ u64 leaves[kBins], packages[kBins], list[2 * kBins], bits;
  __shared__ u32 used;
  __syncthreads();
  if (threadIdx.x == 0) used = bits = 0;
  __syncthreads();
  GOSZ_EACH_OF_TWO(k, symbol) {
    lengths[symbol] = 0;
    if (counts[k]) list[atomicAdd(&used, 1u)] = u64(counts[k]) << kSymbolBits | symbol;
  }
  __syncthreads();
  const u32 n = used;
  n <= kBookThreads / 2 ? sort_by_rank(list, n) : sort_by_exchange(list, n);
  u64 weights[2];
  u32 symbols[2], places[kMaxLength][2];
  GOSZ_EACH_OF_TWO(k, i) {
    const u64 key = i < n ? list[i] : 0;
    weights[k] = list[i] = leaves[i] = key >> kSymbolBits;
    symbols[k] = key % (1 << kSymbolBits);
    places[0][k] = i;
  }
  u32 pairs = n / 2;
  GOSZ_UNROLL
  for (int level = 1; level < kMaxLength; level++, pairs = (n + pairs) / 2) {
    __syncthreads();
    GOSZ_EACH_OF_TWO(k, i) {
      if (i < pairs) packages[i] = list[2 * i] + list[2 * i + 1];
    }
    __syncthreads();
    GOSZ_EACH_OF_TWO(k, i) {
      places[level][k] = 0;
      if (i >= n) continue;
      const u64 package = packages[lesser(i, pairs - 1)];
      u32 packages_below = 0, leaves_below = 0;
      GOSZ_NO_UNROLL
      for (u32 step = 1 << bit_length(n) >> 1; step; step >>= 1) {
        narrow(packages_below, step, packages, pairs, weights[k]);
        narrow(leaves_below, step, leaves, n, package + 1);
      }
      list[places[level][k] = i + packages_below] = weights[k];
      if (i < pairs) list[i + leaves_below] = package;
    }
  }
  u32 take = 2 * n - 2, found[2] = {};
  GOSZ_UNROLL
  for (int level = kMaxLength - 1; level >= 0; level--) {
    u32 taken = 0;
    GOSZ_EACH_OF_TWO(k, i) {
      const bool is_taken = i < n && places[level][k] < take;
      found[k] += is_taken;
      if (k == 0 || n > kBookThreads) taken += __syncthreads_count(is_taken);
    }
    take = 2 * (take - taken);
  }
  GOSZ_EACH_OF_TWO(k, i) {
    if (i < n) lengths[symbols[k]] = u8(found[k]);
  }
  const u64 spent = warp_reduce(weights[0] * found[0] + weights[1] * found[1], [](u64 a, u64 b) { return a + b; });
  if (lane() == 0 && spent) atomicAdd(&bits, spent);
  __syncthreads();
  return bits;
}

// Numbers the codes of a book. It lives in shared memory.
struct Canon {
  u32 counts[16];  // by length
  u16 ranks[kBins];  // among the symbols of the same length

  // The lengths must be ready. A warp takes each length.
  GOSZ_DEVICE void rank(const u8* lengths) {
    if (const u32 length = warp(); length > 0 && length < 16) {
      u32 count = 0;
      GOSZ_UNROLL
      for (u32 first = 0; first < kBins; first += 32) {
        const bool mine = lengths[first + lane()] == length;
        const u32 all = ballot(mine);
        if (mine) ranks[first + lane()] = u16(count + __popc(all & lanes_below()));
        count += __popc(all);
      }
      if (lane() == 0) counts[length] = count;
    }
    __syncthreads();
  }

  // The first code of a length, padded to kMaxLength bits, with its first bit highest.
  GOSZ_DEVICE u32 first_code(u32 length) const {
    u32 code = 0;
    GOSZ_UNROLL
    for (u32 l = 1; l <= kMaxLength; l++) code += l < length ? counts[l] << (kMaxLength - l) : 0;
    return code;
  }

  // A symbol's code, with its first bit lowest.
  GOSZ_DEVICE u32 code(u32 symbol, u32 length) const {
    return __brev(first_code(length) + (u32(ranks[symbol]) << (kMaxLength - length))) >> (32 - kMaxLength);
  }
};

GOSZ_DEVICE void store_book(Tables* tables, const u8* lengths) {
  if (warp()) return;
  u32 at = kBitmapWords;
  GOSZ_UNROLL
  for (u32 part = 0; part < kBitmapWords; part++) {
    const u32 w = 32 * part + lane();
    u32 word = 0;
    for (u32 i = 0; i < 8; i++) word |= lengths[8 * w + i] << 4 * i;
    const u32 present = ballot(word);
    if (lane() == 0) tables->stored[part] = present;
    if (word) tables->stored[at + __popc(present & lanes_below())] = word;
    at += __popc(present);
  }
  if (lane() == 0) tables->stored_words = at;
}

// Hands in one route's book. The later of the two blocks gets true, with the better route and its book.
GOSZ_DEVICE bool choose_route(Route& route, u64 (&book)[kBins / 8], u64 bits, Tables* tables) {
  constexpr u32 kBitsAt = kBins / 8;
  if (threadIdx.x <= kBitsAt) {
    store_signal(&tables->tried[route][threadIdx.x], threadIdx.x < kBitsAt ? book[threadIdx.x] : bits);
  }
  __threadfence();
  __syncthreads();
  if (!__syncthreads_count(threadIdx.x == 0 && atomicAdd(&tables->finished, 1u) % 2)) return false;
  __threadfence();
  const u64 symbol_bits = load_signal(&tables->tried[kSymbols][kBitsAt]);
  route = load_signal(&tables->tried[kRuns][kBitsAt]) < symbol_bits - symbol_bits / 32 ? kRuns : kSymbols;
  if (threadIdx.x < kBitsAt) book[threadIdx.x] = load_signal(&tables->tried[route][threadIdx.x]);
  __syncthreads();
  return true;
}

extern "C" __global__ void __launch_bounds__(kBookThreads) huffman_fit(Tables* tables, u64 limit, u64 wanted) {
  await_earlier_kernels(), let_next_kernel_start();
  tables += blockIdx.x;
  __shared__ u64 book[kBins / 8];
  __shared__ u32 total, outliers;
  __shared__ Canon canon;
  if (threadIdx.x == 0) total = outliers = 0;
  __syncthreads();
  u32 counts[2];
  GOSZ_EACH_OF_TWO(k, symbol) {
    counts[k] = tables->counts[symbol];
    const u32 sum = warp_sum(symbol <= radius::kOutlier ? counts[k] : 0);
    if (lane() == 0 && sum) atomicAdd(&total, sum);
  }
  __syncthreads();
  GOSZ_EACH_OF_TWO(k, symbol) {
    const bool left_out =
        symbol <= radius::kOutlier && (__sad(symbol, radius::kZero, 0) >= limit || counts[k] < total >> kRareShift);
    const u32 sum = warp_sum(left_out ? counts[k] : 0);
    if (lane() == 0 && sum) atomicAdd(&outliers, sum);
    if (left_out) counts[k] = 0;
  }
  __syncthreads();

  Route route = Route(wanted == kEither ? blockIdx.y : wanted);
  u32 used[2];
  GOSZ_EACH_OF_TWO(k, symbol) {
    used[k] = symbol == radius::kOutlier ? greater(outliers, 1u) : symbol < radius::kOutlier ? counts[k] : 0;
    if (symbol == radius::kZero) used[k] = greater(counts[k], 1u);
    if (route == kRuns && is_small(symbol)) used[k] = 0;
    if (route == kRuns && symbol >= rle::kFirstRun && symbol <= rle::kEnd) used[k] = greater(counts[k], 1u);
  }
  u8* lengths = reinterpret_cast<u8*>(book);
  const u64 bits = find_lengths(lengths, used);
  if (wanted == kEither && !choose_route(route, book, bits, tables)) return;
  store_book(tables, lengths);
  canon.rank(lengths);
  GOSZ_EACH_OF_TWO(k, symbol) {
    tables->counts[symbol] = 0;
    const bool escapes = symbol < radius::kOutlier && !lengths[symbol] && !(route == kRuns && is_small(symbol));
    const u32 coded = escapes ? radius::kOutlier : symbol, length = lengths[coded];
    tables->codes[symbol] =
        length ? length | (coded == radius::kOutlier) * kOutlierFlag | canon.code(coded, length) << kCodeShift : 0;
  }
  if (threadIdx.x == 0) tables->route = route;
}

extern "C" __global__ void __launch_bounds__(kBookThreads)
    huffman_load(Tables* tables, const u32* src, u64 available, const u32* ends, u64 wanted) {
  await_earlier_kernels(), let_next_kernel_start();
  __shared__ u8 lengths[kBins];
  __shared__ Canon canon;
  __shared__ short entries[1 << kMaxLength];
  const u32 start = blockIdx.x ? ends[blockIdx.x - 1] : 0, end = ends[blockIdx.x],
            words = start <= end && end <= available ? end - start : 0;
  tables += blockIdx.x;
  const auto word = [&](u32 i) { return i < words ? src[u64(start) + i] : 0; };
  u32 bitmap[kBitmapWords], expected = kBitmapWords;
  GOSZ_UNROLL
  for (u32 part = 0; part < kBitmapWords; part++) {
    bitmap[part] = word(part);
    expected += __popc(bitmap[part]);
  }
  GOSZ_EACH_OF_TWO(k, symbol) {
    const u32 w = symbol / 8;
    u32 at = kBitmapWords, present = 0;
    GOSZ_UNROLL
    for (u32 part = 0; part < kBitmapWords; part++) {
      if (part == w / 32) present = bitmap[part] >> w % 32 & 1;
      if (part <= w / 32) at += __popc(part < w / 32 ? bitmap[part] : bitmap[part] & ((1u << w % 32) - 1));
    }
    lengths[symbol] = present ? word(at) >> symbol % 8 * 4 & 15 : 0;
  }
  __syncthreads();
  canon.rank(lengths);
  const bool ok = words == expected && canon.first_code(kMaxLength + 1) == 1 << kMaxLength &&
                  !(canon.counts[13] | canon.counts[14] | canon.counts[15]) &&
                  !(wanted == kSymbols && lengths[rle::kEnd]);
  if (threadIdx.x == 0) tables->route = !ok ? kDamaged : lengths[rle::kEnd] ? kRuns : kSymbols;
  if (!ok) return;

  // Each symbol's entry goes to its own code. Every other index then finds the code that it starts with.
  GOSZ_EACH_OF_TWO(k, symbol) {
    const u32 length = lengths[symbol];
    if (length) entries[canon.code(symbol, length)] = short((symbol - radius::kZero) << kSymbolShift | length);
  }
  __syncthreads();
  u32 limits[kMaxLength];
  GOSZ_UNROLL
  for (u32 l = 1; l < kMaxLength; l++) limits[l] = canon.first_code(l + 1);
  for (u32 i = threadIdx.x; i < 1 << kMaxLength; i += kBookThreads) {
    u32 length = 1;
    GOSZ_UNROLL
    for (u32 l = 1; l < kMaxLength; l++) length += __brev(i) >> (32 - kMaxLength) >= limits[l];
    tables->entries[i] = entries[i & ((1 << length) - 1)];
  }
}

}  // namespace huffman

GOSZ_STRIP_KERNELS(huffman, huffman::Coder<true>(reinterpret_cast<huffman::Tables*>(option)))

}  // namespace gosz
