package ans

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/reuse"
)

// The frequencies of a table add up to its slots.
const scaleBits, slots = 12, 1 << 12

// ContextsInRecord is how many tables a record holds.
const ContextsInRecord = 16

type frequencies [tokens]uint16

// normalize gives each token that has a share a frequency of at least one.
func normalize(shares *[tokens]uint32) (f frequencies) {
	var total, used uint64
	largest := 0
	for t, share := range shares {
		total, used = total+uint64(share), used+uint64(min(share, 1))
		if share > shares[largest] {
			largest = t
		}
	}
	left := uint16(1 << scaleBits)
	for t, share := range shares {
		if share > 0 {
			f[t] = uint16(1 + uint64(share)*(1<<scaleBits-used)/total)
			left -= f[t]
		}
	}
	f[largest] += left
	return f
}

// Builtins are what both devices work from: tables for a context too rare to pay for its own, and what a token costs.
type Builtins struct {
	tables [64]frequencies
	costs  [1<<scaleBits + 2]uint16 // by frequency, in 256ths of a bit
}

// TheBuiltins makes them once. The tables have tails of the 4th power and then of the 16th, at 32 scales each.
var TheBuiltins = sync.OnceValue(func() *Builtins {
	b := new(Builtins)
	for i := range b.tables {
		squarings, scale := 2+i/32*2, 0.04
		for range i % 32 {
			scale *= 1.26
		}
		b.tables[i] = heavyTailed(scale, squarings)
	}
	for f := 1; f <= 1<<scaleBits; f++ {
		b.costs[f] = uint16(scaleBits<<8 - log2(uint64(f)))
	}
	return b
})

// heavyTailed uses only operations that round alike on every machine, since the tables are part of the format.
func heavyTailed(scale float64, squarings int) frequencies {
	beyond := func(n uint32) float64 {
		share := 1 / (1 + float64(n)/float64(scale*float64(int(1)<<squarings)))
		for range squarings {
			share = float64(share * share)
		}
		return share
	}
	var shares [tokens]uint32
	for t := range Token(tokens) {
		var share float64
		if even := uint32(t+1) / 2 * 2; t > 0 && t < 11 {
			// A residual and its negative have neighbouring numbers, and are equally likely.
			share = (beyond(even-1) - beyond(even+1)) / 2
		} else if t < AnyNumber {
			share = beyond(firsts[t]) - beyond(firsts[t+1])
		}
		shares[t] = 1 + uint32(share*(1<<20))
	}
	return normalize(&shares)
}

// log2 returns the logarithm in 256ths, rounded down.
func log2(n uint64) int {
	result := bits.Len64(n) - 1
	mantissa := n << (30 - result)
	for range 8 {
		mantissa = mantissa * mantissa >> 30
		carry := mantissa >> 31
		result, mantissa = 2*result+int(carry), mantissa>>carry
	}
	return result
}

func (b *Builtins) cost(counts []uint32, f *frequencies) (total uint64) {
	for t, count := range counts {
		total += uint64(count) * uint64(b.costs[f[t]])
	}
	return total
}

// An own table is stored as the roots of its shares, in which an error of one costs every token about the same.
type roots [tokens]int32

const maxRoot = 255

func rootsOf(counts []uint32, total uint64) (r roots) {
	scale := min(0.2, 16384/float64(total))
	for t, count := range counts {
		if count > 0 {
			r[t] = max(int32(math.Sqrt(float64(count)*scale)+0.5), 1)
		}
	}
	return r
}

func (r *roots) frequencies() frequencies {
	var shares [tokens]uint32
	for t, root := range r {
		shares[t] = uint32(root * root)
	}
	return normalize(&shares)
}

// last returns the last token of a number that has a share.
func (r *roots) last() Token {
	last := AnyNumber
	for last > 0 && r[last] == 0 {
		last--
	}
	return last
}

// each calls f with each token whose root is stored, the root that it is stored against, and the order of its code.
func (r *roots) each(last Token, f func(t Token, previous int32, order int)) {
	f(0, 0, 4)
	for t := Token(1); t < tokens; t++ {
		if t <= last {
			f(t, r[t-1], max(bits.Len32(uint32(r[t-1]))-3, 0))
		} else if t >= Exact {
			f(t, 0, 0)
		}
	}
}

// How a context's table is stored.
const (
	unusedTable = iota
	builtInTable
	ownTable
)

func writeTable(w *records.Writer, counts []uint32) {
	var total uint64
	for _, count := range counts {
		total += uint64(count)
	}
	if total == 0 {
		w.Put(unusedTable, 2)
		return
	}
	b, best, least := TheBuiltins(), 0, uint64(math.MaxUint64)
	for i := range b.tables {
		if cost := b.cost(counts, &b.tables[i]); cost < least {
			best, least = i, cost
		}
	}
	own := rootsOf(counts, total)
	cost := b.cost(counts, new(own.frequencies()))
	own.each(own.last(), func(t Token, previous int32, order int) {
		cost += uint64(records.SignedLen(own[t]-previous, order)) << 8
	})
	if least <= cost {
		w.Put(builtInTable, 2)
		w.Put(uint32(best), 6)
		return
	}
	w.Put(ownTable, 2)
	w.Put(uint32(own.last()), 5)
	own.each(own.last(), func(t Token, previous int32, order int) { w.PutSigned(own[t]-previous, order) })
}

func readTable(r *records.Reader) frequencies {
	var own roots
	switch r.Take(2) {
	case builtInTable:
		return TheBuiltins().tables[r.Take(6)]
	case ownTable:
		own.each(Token(r.Take(5)), func(t Token, previous int32, order int) {
			own[t] = min(max(previous+r.TakeSigned(order), 0), maxRoot)
		})
	}
	return own.frequencies()
}

// Fit returns the records of the tables for counts, which cover a multiple of [ContextsInRecord] contexts.
func Fit(counts []uint32) (all [][]uint32) {
	for some := range slices.Chunk(counts, ContextsInRecord*tokens) {
		var w records.Writer
		for own := range slices.Chunk(some, tokens) {
			writeTable(&w, own)
		}
		all = append(all, w.Record())
	}
	return all
}

// A share is a token's part of the slots: its start, and its frequency less one, in 12 bits each. For vector code, the
// next four have the raw bits of the token's range, and the last four its least number without those.
type share uint32

func shareOf(t Token, start, frequency uint16) share {
	s := share(start)%slots | share(frequency-1)%slots<<scaleBits
	if t < AnyNumber {
		s |= share(widths[t])<<24 | share(firsts[t]>>widths[t])<<28
	}
	return s
}

func (s share) start() uint32     { return uint32(s) % slots }
func (s share) frequency() uint32 { return uint32(s)>>scaleBits%slots + 1 }

// put adds a token to a state, which must have room for it.
func (s share) put(x uint32) uint32 { return x/s.frequency()<<scaleBits + x%s.frequency() + s.start() }

// Tables code with what [Fit] made.
type Tables struct {
	all    []frequencies // by context
	shares []share       // by context and token
	slots  []uint8       // the token, by context and slot; only a decoder has them
}

// take is the inverse of [share.put].
func (t *Tables) take(context, x uint32) (Token, uint32) {
	token := t.slots[context*slots+x%slots] % tokens
	own := t.shares[context*tokens+uint32(token)]
	return Token(token), own.frequency()*(x>>scaleBits) + x%slots - own.start()
}

// Load returns the tables of some records, which may be damaged.
func Load(all [][]uint32) *Tables {
	contexts := len(all) * ContextsInRecord
	t := &Tables{all: make([]frequencies, 0, contexts), shares: make([]share, 0, contexts*tokens)}
	for _, record := range all {
		r := records.Reader{Record: record}
		for range ContextsInRecord {
			var start uint16
			t.all = append(t.all, readTable(&r))
			for token, frequency := range &t.all[len(t.all)-1] {
				t.shares = append(t.shares, shareOf(Token(token), start, frequency))
				start += frequency
			}
		}
	}
	return t
}

var slotsPool reuse.Pool[uint8]

// PrepareDecoding adds what finds a slot's token. It returns a function to call once the tables are no longer needed.
func (t *Tables) PrepareDecoding() (release func()) {
	// Each run is written in whole words. The next covers what that spills, and vector code may read as far.
	const word = 8
	t.slots = slotsPool.Get(len(t.all)*slots + word)
	at := 0
	for i := range t.all {
		for token, frequency := range &t.all[i] {
			run := raw.View[uint64](t.slots[at:][:int(frequency)+word-1])
			for k := range run {
				run[k] = uint64(token) * 0x0101010101010101
			}
			at += int(frequency)
		}
	}
	return func() { slotsPool.Put(t.slots) }
}
