package pointwise

import (
	"sync"

	"github.com/gosz/gosz/internal/base/missing"
)

const slotBits = 10

// A codeTable finds the conventional codes by a perfect hash, since every value must be looked up.
// map.cuh has the same layout.
type codeTable struct {
	count, multiplier uint64
	bits              [missing.MaxCodes]uint64 // of each code, from the least
	slots             [1 << slotBits]uint8     // the number of the only code that can have a hash
}

var codeTables = sync.OnceValue(func() [2]*codeTable { return [2]*codeTable{newCodeTable(4), newCodeTable(8)} })

func codeTableFor(size int) *codeTable { return codeTables()[size/8] }

func newCodeTable(size int) *codeTable {
	const golden = 0x9e3779b97f4a7c15
	t := &codeTable{count: uint64(len(missing.Codes(size)))}
	for k, code := range missing.Codes(size) {
		t.bits[k] = width(size).bits(code)
	}
	for t.multiplier = golden; !t.place(); {
		t.multiplier *= golden
	}
	return t
}

// place fills the slots, and reports whether each code has one to itself.
func (t *codeTable) place() bool {
	var taken [len(t.slots)]bool
	for k, bits := range t.bits[:t.count] {
		slot := t.hash(bits)
		if taken[slot] {
			return false
		}
		taken[slot], t.slots[slot] = true, uint8(k)
	}
	return true
}

func (t *codeTable) hash(bits uint64) uint64 { return bits * t.multiplier >> (64 - slotBits) }

// find returns the number of the code that has these bits.
func (t *codeTable) find(bits uint64) (k uint64, isCode bool) {
	k = uint64(t.slots[t.hash(bits)]) % missing.MaxCodes
	return k, t.bits[k] == bits
}
