// How a warp takes the steps of a stream, which may be damaged. The twin of decode.go.
#pragma once

#include "internal/stage/ans/call.cuh"

namespace gosz {
namespace ans {

// A decoder's entry has the frequency, the start, this flag for a marked symbol, and the count of raw bits. That is
// lowest, since a shift ignores the rest.
constexpr u32 kFrequencyAt = 19, kDecodingStartAt = 7, kMarkFlag = 32, kWidthMask = 31;
constexpr u32 kIdleEntry = kSlots << kFrequencyAt, kGrain = 8;

// How a decoder's table is laid out for an alphabet of so many symbols. tableSize in device.go repeats it.
struct TableShape {
  u32 symbols;

  __host__ __device__ constexpr u32 first_fine() const { return (kSlots - (kGrain - 1) * symbols) / kGrain * kGrain; }
  __host__ __device__ constexpr u32 fine_shift() const { return first_fine() - first_fine() / kGrain; }
  __host__ __device__ constexpr u32 place_words() const { return (kSlots - fine_shift() + 3) / 4; }

  // An odd count spreads the contexts' first entries over the banks of shared memory.
  __host__ __device__ constexpr u32 words() const { return (place_words() + symbols) | 1; }

  // Where a byte can hold it, a place has the offset of its symbol's entry, which saves a shift in each step.
  __host__ __device__ constexpr u32 scale() const { return symbols <= 64 ? 4 : 1; }

  GOSZ_DEVICE u32 place_of(u32 slot) const { return greater(int(slot / kGrain), int(slot - fine_shift())); }
};

template <u32 kSymbols>
struct Table {
  static constexpr u32 kPlaceWords = TableShape{kSymbols}.place_words(), kScale = TableShape{kSymbols}.scale();
  u8 places[4 * kPlaceWords];
  u32 entries[TableShape{kSymbols}.words() - kPlaceWords];
};

// The tables of one kind of context in one group. After them comes one that leaves a lane idle, with symbol 0.
template <u32 kSymbols, u32 kContexts>
struct alignas(16) Tables {
  Table<kSymbols> of[kContexts + 1];

  // Returns those of the frame in hand, in global memory. They serve from there, or sooner from a copy.
  static GOSZ_DEVICE const Tables& find(const Call& call, u32 group = 0, u32 kind = 0) {
    const Plan& plan = *call.plan;
    return *reinterpret_cast<const Tables*>(plan.tables + group * plan.group_size + plan.kinds_at[kind]);
  }
};

// What a step gives a lane.
struct Taken {
  u32 symbol;
  u32 offset;  // four times the symbol
  u32 entry;
  u32 rest;  // has the raw bits lowest, and others above them

  GOSZ_DEVICE u32 bits() const { return low_bits(rest, entry); }
  GOSZ_DEVICE u32 width() const { return entry & kWidthMask; }
  GOSZ_DEVICE bool is_marked() const { return entry & kMarkFlag; }

  // Returns words[symbol].
  GOSZ_DEVICE u32 look_up(const u32* words) const {
    return *reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(words) + offset);
  }
};

// The shared memory that a warp's stream passes through. Its size is a power of two.
template <u32 kBytes = 1024>
struct alignas(16) Ring {
  u8 bytes[kBytes];
};

// A lane's part of a stream's decoder. The whole warp must make each call. Whatever the frame holds, it reads nothing
// outside that, and gives only symbols of the alphabet.
//
// kShares must be set if Layout.SharesStates holds. It costs each step a loop. Lanes past Layout.Lanes must be idle.
template <bool kShares, u32 kRingBytes = 1024>
class Decoder {
  static constexpr u32 kLoadBytes = 32 * sizeof(Quad);

  u8* const ring;
  const u32 below = pinned(lanes_below());
  const Quad* quads;  // the last aligned place at or before the head
  u32 x, at, filled, limit;  // the state, and then places in bytes from there
  u32 states, lanes;
  Quad ahead;

  // The header and the trailer are each longer than a quad, so one that has a byte of a piece lies in the frame.
  GOSZ_DEVICE void look_ahead() {
    const u32 from = filled + sizeof(Quad) * lane();
    ahead = {};
    if (from < limit) ahead = load_constant(address_of(quads, from / sizeof(Quad)));
  }

  static GOSZ_DEVICE u32 head_offset(const Call& call) { return u64(call.head()) % sizeof(Quad); }

  // Returns where a stream's piece starts, and then where it ends.
  static GOSZ_DEVICE const u32* piece(const Call& call, u32 stream, u32 section) {
    return call.plan->starts + section * call.streams() + stream;
  }

  static GOSZ_DEVICE bool is_silent(const Call& call, u32 stream) {
    return piece(call, stream, 0)[0] == piece(call, stream, 0)[1];
  }

  // Takes the halves that the lanes in turn need.
  GOSZ_DEVICE u32 refilled(u32 state, bool is_turn) {
    const bool moves = is_turn & (state < kLeastState);
    const u32 movers = ballot(moves);
    const u32 half = pinned(*reinterpret_cast<const u16*>(ring + (at + 2 * __popc(movers & below)) % kRingBytes));
    at += 2 * __popc(movers);
    return moves ? permute(half, state, 0x5410) : state;
  }

  // Sets the state to what `next` makes of it. Every lane keeps a copy of the state that it shares.
  template <class Next>
  GOSZ_DEVICE Taken in_turns(Next next) {
    Taken own = {};
    if constexpr (kShares) {
      GOSZ_NO_UNROLL
      for (u32 first = 0; first < lanes; first += states) {
        const Taken taken = next();
        const bool is_turn = lane() - first < states;
        x = from_lane(refilled(__funnelshift_r(taken.rest, 0, taken.entry), is_turn), first + (lane() & (states - 1)));
        if (is_turn) own = taken;
      }
    } else {
      own = next();
      x = refilled(__funnelshift_r(own.rest, 0, own.entry), true);
    }
    return own;
  }

 public:
  // So many steps may follow a call of top_up.
  static constexpr u32 kMostSteps = (kRingBytes - kLoadBytes) / 64;

  GOSZ_DEVICE explicit Decoder(Ring<kRingBytes>& ring) : ring(ring.bytes) {}

  // Goes on where the stream was last saved, or at its start, and enters a section. That must not fall along a stream.
  // The stream must be under call.streams().
  GOSZ_DEVICE void resume(const Call& call, u32 stream, u32 section = 0) {
    Place& place = call.plan->places[stream];
    const u32 offset = head_offset(call), own_state = kShares ? lane() & (call.plan->tally.states - 1) : lane();
    const bool silent = is_silent(call, stream);
    states = call.plan->tally.states, lanes = call.plan->lanes;
    quads = reinterpret_cast<const Quad*>(call.head() - offset / 4);
    u32 half = place.at, from = place.section;
    bool is_bad = false;
    if (half) {
      x = place.states[own_state];
    } else {
      const u32* ends = piece(call, stream, 0);
      const u16* own = reinterpret_cast<const u16*>(call.head()) + ends[0] + 2 * own_state;
      half = ends[0] + 2 * states;
      x = own_state >= states ? kLeastState : half <= ends[1] ? own[0] | u32(own[1]) << 16 : 0;
      is_bad = !silent && x < kLeastState;
    }
    for (; from < section; from++) {
      const u32* next = piece(call, stream, from + 1);
      is_bad |= silent ? next[0] != next[1] : half != piece(call, stream, from)[1];
      half = next[0];
    }
    is_bad = any_lane(is_bad);
    __syncwarp();
    if (lane() == 0) place.section = section, place.is_bad |= is_bad;
    // A stream without halves reads zeros for ever, and stays where it is.
    limit = silent ? 0 : offset + 2 * piece(call, stream, section)[1];
    at = offset + 2 * half, filled = at / sizeof(Quad) * sizeof(Quad);
    look_ahead();
    __syncwarp();
  }

  // Each resume needs one. A later kernel checks that every stream has ended as a sound one does.
  GOSZ_DEVICE void save(const Call& call, u32 stream) const {
    Place& place = call.plan->places[stream];
    place.states[lane()] = x;
    if (lane() == 0) place.at = limit ? greater((at - head_offset(call)) / 2, 1u) : 1;
    __syncwarp();
  }

  // Whether a stream that has been resumed in its last section is sound, and has no more steps.
  GOSZ_DEVICE bool is_done(const Call& call, u32 stream) const {
    return !any_lane(call.plan->places[stream].is_bad || (limit && (at != limit || x != kLeastState)));
  }

  // Makes sure that the ring has enough for so many steps and rounds. It must follow resume too.
  template <u32 kSteps>
  GOSZ_DEVICE void top_up() {
    static_assert(kSteps <= kMostSteps);
    GOSZ_NO_UNROLL
    while (any_lane(int(filled - at) < int(64 * kSteps))) {
      __syncwarp();
      reinterpret_cast<Quad*>(ring)[(filled / sizeof(Quad) + lane()) % (kRingBytes / sizeof(Quad))] = ahead;
      filled += kLoadBytes, look_ahead();
      __syncwarp();
    }
  }

  // Takes a step, in which each lane has its own table.
  template <u32 kSymbols>
  GOSZ_DEVICE Taken take(const Table<kSymbols>& table) {
    return in_turns([&] {
      const u32 scaled = table.places[TableShape{kSymbols}.place_of(x % kSlots)];
      Taken t = {scaled / Table<kSymbols>::kScale, scaled * (4 / Table<kSymbols>::kScale)};
      t.entry = t.look_up(table.entries);
      t.rest = (t.entry >> kFrequencyAt) * (x >> kScaleBits) + (x - (t.entry >> kDecodingStartAt)) % kSlots;
      return t;
    });
  }

  // Takes a round, in which a lane has up to kRoundBits.
  GOSZ_DEVICE u32 take_round(u32 width) {
    return in_turns([&] { return Taken{0, 0, width, x}; }).bits();
  }

  // The inverse of Lister::add_raw, for a u32 or a u64. It tops the ring up itself, with enough for so many steps.
  template <class B, u32 kStepsAfter>
  GOSZ_DEVICE B take_raw(u32 width) {
    B bits = 0;
    GOSZ_NO_UNROLL
    for (u32 from = 0; top_up<(kStepsAfter ? kStepsAfter : 1)>(), any_lane(width); from += kRoundBits) {
      const u32 own = lesser(width, kRoundBits);
      bits |= B(take_round(own)) << from % (8 * sizeof(B)), width -= own;
    }
    return bits;
  }
};

}  // namespace ans
}  // namespace gosz
