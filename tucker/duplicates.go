package tucker

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

// fingerprint is never 0, which marks a free slot. Its seed is not the user's, whose hash divides the entries.
func fingerprint(r record) uint64 { return max(hash(r.coordinates(), 0x6475706c69636174), 1) }

// checkDuplicates puts the entries' fingerprints in a hash table. If memory cannot hold them all, each pass over the
// entries takes a share of the fingerprints.
func (l *loader) checkDuplicates(ctx context.Context) error {
	const leastSlots, step = 4096, 1 << 14
	slots := 2 * (l.entries[training] + l.entries[heldOut])
	table := make([]atomic.Uint64, max(leastSlots, min(slots, l.workBytes()/8)))
	passes := uint64(parallel.Count(slots, len(table)))
	size := recordWords(l.order())
	for pass := range passes {
		clear(table)
		err := l.eachRun(ctx, func(words []uint32) error {
			var mu sync.Mutex
			var repeated []uint64
			parallel.Each(len(words), step*size, func(start, end int) {
				for r := range slices.Chunk(words[start:end], size) {
					key := fingerprint(r)
					share, place := bits.Mul64(key, passes)
					if share == pass && !insert(table, key, place) {
						mu.Lock()
						repeated = append(repeated, key)
						mu.Unlock()
					}
				}
			})
			return l.confirm(ctx, repeated)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// insert reports whether the key is new. It looks from `place` on, which is a fraction of the table in 64 bits.
func insert(table []atomic.Uint64, key, place uint64) bool {
	slot, _ := bits.Mul64(place, uint64(len(table)))
	for !table[slot].CompareAndSwap(0, key) {
		if table[slot].Load() == key {
			return false
		}
		slot = (slot + 1) % uint64(len(table))
	}
	return true
}

// confirm names two entries that have the same coordinates. Among billions, some share only a fingerprint.
func (l *loader) confirm(ctx context.Context, repeated []uint64) error {
	const enough = 1024
	if len(repeated) == 0 {
		return nil
	}
	slices.Sort(repeated)
	repeated = repeated[:min(len(repeated), enough)]
	lines := map[[MaxOrder]int]int{}
	return l.eachRun(ctx, func(words []uint32) error {
		for r := range slices.Chunk(record(words), recordWords(l.order())) {
			if _, found := slices.BinarySearch(repeated, fingerprint(r)); !found {
				continue
			}
			var indices [MaxOrder]int
			for mode, index := range r.coordinates() {
				indices[mode] = int(index) + l.tensor.firstIndex
			}
			if first, seen := lines[indices]; seen {
				return fmt.Errorf("%s %d: the coordinates %v are a duplicate of %[1]s %[4]d: list each cell once",
					l.tensor.unit, r.line(), indices[:l.order()], first)
			}
			lines[indices] = r.line()
		}
		return nil
	})
}

func (l *loader) eachRun(ctx context.Context, visit func(words []uint32) error) error {
	var buffer []byte
	for _, r := range l.runs {
		data, err := l.get(r.blob, &buffer)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		if err := visit(raw.View[uint32](data)); err != nil {
			return err
		}
	}
	return nil
}
