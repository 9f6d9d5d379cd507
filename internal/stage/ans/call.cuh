// What the kernels of a predictor and of the coder share. The twin of ans.go and device.go.
#pragma once

#include "codec/trailer.cuh"
#include "gpu/order.cuh"
#include "gpu/shared.cuh"
#include "internal/base/records/records.cuh"

namespace gosz {
namespace ans {

constexpr u32 kStepBits = 4, kRoundBits = 10, kEntryBits = 12, kEntryMask = (1 << kEntryBits) - 1;
constexpr u32 kRawEntries = kStepBits - 1 + (2 << (kRoundBits - kStepBits));
constexpr u32 kScaleBits = 12, kSlots = 1 << kScaleBits, kLeastState = 1 << 16;
constexpr u32 kMaxKinds = 4, kMaxSections = 4, kMaxSymbols = 81, kBuiltins = 48;

// A lane's part of four steps, the first lowest. A batch is those of all lanes, side by side.
using Steps = Words<2>;

// Some batches that follow one another in the scratch memory. The coder writes their halves of words over them.
struct Run {
  u32 first, batches;
  u32 group, section;
  u32 halves, offset;  // how many the coder has written, and where in their piece they belong
};

// Where a stream has got to between two kernels.
struct Place {
  u32 at;  // in halves from the start of the head; zero before the stream's states are read
  u32 section;
  u32 is_bad;
  u32 states[32];
};

struct Alphabet {
  u8 widths[kMaxSymbols + 3], traits[kMaxSymbols + 3];
  struct {
    u32 shares[kMaxSymbols];
    u16 costs[kMaxSymbols], roots[kMaxSymbols];
  } builtins[kBuiltins];
};

struct Context {
  u32 kind, symbols, entry, usual;
  u32 table_at;   // among a group's tables for decoding, in bytes
  u32 ends_kind;  // so that an idle table follows its own
};

// A table as the head has it. The longest has 53 bits, and 17 for each symbol.
struct StoredTable {
  u32 bits;
  u32 words[47];
};

// What the kernels of a call find out for those that follow.
struct Tally {
  u64 cost, load;  // these two and gives_up are zero between calls
  u32 gives_up;
  u32 is_coded;  // whether the frame in hand has streams, and a sound head
  u32 streams, states;
};

struct Plan {
  u32 header[kMaxHeaderWords];
  u32 header_words, contexts, groups, sections, model_records, span_len, first_raw, lanes;
  u32 most_streams, few_streams, fewest_states, most_states, run_count, group_size, is_settled, bits_for_state;
  u32 kinds_at[kMaxKinds];  // among a group's tables for decoding, in bytes
  u64 array_words, light_load;
  Tally tally;

  const Alphabet* alphabets;
  const Context* context_list;
  const u16* costs;  // of each frequency
  u32* counts;       // for each group and entry; zero between calls
  u32* entries;      // likewise, what an encoder needs
  StoredTable* stored_tables;
  u8* tables;
  records::Record* model;
  Run* runs;
  Place* places;
  u32* pieces;  // the halves of each stream in each section
  u32* starts;  // of those and of the end, in halves from the start of the head

  GOSZ_DEVICE u32 group_len() const { return first_raw + kRawEntries; }
};

struct Call {
  void* array;
  u32* frame;
  u64 capacity;  // of the frame's buffer, in bytes
  Result* result;
  Plan* plan;
  const Limits* limits;
  void* state;    // the predictor's own
  void* scratch;  // likewise, but the coder overwrites the runs in it
  u64 item;       // tells launches of one kernel apart

  // The predictor writes these as it encodes, and finds them there as it decodes. They may then be damaged.
  GOSZ_DEVICE records::Record* model() const { return plan->model; }

  // A kernel that restores must do nothing unless this holds. The frame's header and trailer are then sound.
  GOSZ_DEVICE bool is_coded() const { return plan->tally.is_coded; }

  // How many a frame has, as it is decoded.
  GOSZ_DEVICE u32 streams() const { return plan->tally.streams; }

  GOSZ_DEVICE void report_damage() const { result->status = kCorrupt; }

  // Adds to the number that Launches.LightLoad is compared with.
  GOSZ_DEVICE void add_load(u32 load) const { atomicAdd(&plan->tally.load, u64(load)); }

  // Has the array stored as it is. No run is read then.
  GOSZ_DEVICE void give_up() const { plan->tally.gives_up = 1; }

  // The head follows the payload's first word.
  GOSZ_DEVICE u32* payload() const { return frame + plan->header_words; }
  GOSZ_DEVICE u32* head() const { return payload() + 1; }
};

// Copies some quads to shared memory, all at once. The whole thread block must call it, and synchronize before it uses
// the copy.
GOSZ_DEVICE void copy_quads(void* copy, const void* from, u32 count) {
  GOSZ_NO_UNROLL
  for (u32 i = threadIdx.x; i < count; i += blockDim.x) {
    start_copy(static_cast<u32*>(copy) + 4 * i, static_cast<const u32*>(from) + 4 * i);
  }
  finish_copies();
}

template <class S>
GOSZ_DEVICE void copy_in(S& copy, const S& from) {
  static_assert(alignof(S) >= sizeof(Quad));
  copy_quads(&copy, &from, sizeof(S) / sizeof(Quad));
}

}  // namespace ans
}  // namespace gosz

// Every kernel starts with these parameters, and its launch's arguments follow. Use them in namespace gosz.
#define GOSZ_ANS_PARAMETERS                                                                                \
  void *array, u32 *frame, u64 capacity, Result *result, ans::Plan *plan, const Limits *limits, void *state, \
      void *scratch, u64 item

// A call is many short kernels, so all of them may start early.
#define GOSZ_ANS_CALL \
  (await_earlier_kernels(), ans::Call{array, frame, capacity, result, plan, limits, state, scratch, item})

// Defines a kernel that has no further arguments, and runs statements that may use `call`.
// `resident` is the thread blocks that should fit one multiprocessor at once, which caps each thread's registers.
#define GOSZ_ANS_KERNEL(name, threads, resident, ...)                                         \
  extern "C" __global__ void __launch_bounds__(threads, resident) name(GOSZ_ANS_PARAMETERS) { \
    const ans::Call call = GOSZ_ANS_CALL;                                                     \
    __VA_ARGS__;                                                                              \
  }
