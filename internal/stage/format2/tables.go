package format2

import (
	"math/bits"
	"sync"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/reuse"
)

// The frequencies of a table add up to its slots.
const scaleBits, slots = 12, 1 << 12

// contextsInRecord is how many tables a record holds.
const contextsInRecord = 16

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

// builtins have tails of the 4th power and then of the 16th, at 32 scales each.
var builtins = sync.OnceValue(func() (all *[64]frequencies) {
	all = new([64]frequencies)
	for i := range all {
		squarings, scale := 2+i/32*2, 0.04
		for range i % 32 {
			scale *= 1.26
		}
		all[i] = heavyTailed(scale, squarings)
	}
	return all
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
		} else if t < anyNumber {
			share = beyond(firsts[t]) - beyond(firsts[t+1])
		}
		shares[t] = 1 + uint32(share*(1<<20))
	}
	return normalize(&shares)
}

// An own table is stored as the roots of its shares, in which an error of one costs every token about the same.
type roots [tokens]int32

const maxRoot = 255

func (r *roots) frequencies() frequencies {
	var shares [tokens]uint32
	for t, root := range r {
		shares[t] = uint32(root * root)
	}
	return normalize(&shares)
}

// each calls f with each token whose root is stored, the root that it is stored against, and the order of its code.
func (r *roots) each(last Token, f func(t Token, previous int32, order int)) {
	f(0, 0, 4)
	for t := Token(1); t < tokens; t++ {
		if t <= last {
			f(t, r[t-1], max(bits.Len32(uint32(r[t-1]))-3, 0))
		} else if t >= exact {
			f(t, 0, 0)
		}
	}
}

// How a context's table is stored.
const (
	_ = iota
	builtInTable
	ownTable
)

func readTable(r *records.Reader) frequencies {
	var own roots
	switch r.Take(2) {
	case builtInTable:
		return builtins()[r.Take(6)]
	case ownTable:
		own.each(Token(r.Take(5)), func(t Token, previous int32, order int) {
			own[t] = min(max(previous+r.TakeSigned(order), 0), maxRoot)
		})
	}
	return own.frequencies()
}

// A share is a token's part of the slots: its start, and its frequency less one, in 12 bits each. For vector code, the
// next four have the raw bits of the token's range, and the last four its least number without those.
type share uint32

func shareOf(t Token, start, frequency uint16) share {
	s := share(start)%slots | share(frequency-1)%slots<<scaleBits
	if t < anyNumber {
		s |= share(widths[t])<<24 | share(firsts[t]>>widths[t])<<28
	}
	return s
}

func (s share) start() uint32     { return uint32(s) % slots }
func (s share) frequency() uint32 { return uint32(s)>>scaleBits%slots + 1 }

// tables are those of all contexts.
type tables struct {
	all    []frequencies // by context
	shares []share       // by context and token
	slots  []uint8       // the token, by context and slot
}

// take returns the token of a state, and the state without it.
func (t *tables) take(context, x uint32) (Token, uint32) {
	token := t.slots[context*slots+x%slots] % tokens
	own := t.shares[context*tokens+uint32(token)]
	return Token(token), own.frequency()*(x>>scaleBits) + x%slots - own.start()
}

// loadTables returns the tables of some records, which may be damaged.
func loadTables(all [][]uint32) *tables {
	contexts := len(all) * contextsInRecord
	t := &tables{all: make([]frequencies, 0, contexts), shares: make([]share, 0, contexts*tokens)}
	for _, record := range all {
		r := records.Reader{Record: record}
		for range contextsInRecord {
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

// prepareDecoding adds what finds a slot's token. It returns a function to call once the tables are no longer needed.
func (t *tables) prepareDecoding() (release func()) {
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
