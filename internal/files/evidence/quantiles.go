package evidence

import "math"

// Percentiles are those that a study finds.
var Percentiles = [...]float64{0.1, 1, 25, 50, 75, 99, 99.9}

// A value's key is the leading bits of its float64, in the order of the numbers. The first pass counts the coarse
// part, and the second the fine part where a quantile lies. Together they have 24 bits of fraction, and so all of a
// float32.
const (
	coarseBits, fineBits = 20, 16
	keyBits              = coarseBits + fineBits
	signBit              = 1 << (keyBits - 1)
)

func keyOf(x float64) int64 {
	key := int64(math.Float64bits(x) >> (64 - keyBits))
	// The negative numbers come first, and in reverse.
	return key ^ (signBit | -(key>>(keyBits-1))&(signBit-1))
}

func valueOf(key int64) float64 {
	if key&signBit == 0 {
		key ^= signBit - 1
	}
	return math.Float64frombits(uint64(key^signBit)<<(64-keyBits)) + 0 // Adding zero turns −0 into 0.
}

// counts are bins in pages, of which most stay empty.
type counts struct{ pages []*[pageLen]int }

const pageLen = 256

func (c *counts) add(bin int64, times int) {
	page := int(bin / pageLen)
	if page >= len(c.pages) || c.pages[page] == nil {
		c.addPage(page)
	}
	c.pages[page][bin%pageLen] += times
}

func (c *counts) addPage(page int) {
	c.pages = append(c.pages, make([]*[pageLen]int, max(page+1-len(c.pages), 0))...)
	c.pages[page] = new([pageLen]int)
}

// all yields the bins that may not be empty, in order.
func (c *counts) all(yield func(bin int64, count int) bool) {
	for p, page := range c.pages {
		for i := 0; page != nil && i < pageLen; i++ {
			if !yield(int64(p*pageLen+i), page[i]) {
				return
			}
		}
	}
}

func (c *counts) merge(other *counts) {
	for bin, count := range other.all {
		c.add(bin, count)
	}
}

// A rank is the place of one value in sorted order: its bin, and how many others there come before it.
type rank struct {
	bin    int64
	before int
}

// find takes how many values come before one.
func (c *counts) find(before int) (found rank) {
	for bin, count := range c.all {
		if found = (rank{bin, before}); before < count {
			break
		}
		before -= count
	}
	return found
}

// ranksIn places each percentile among n values, at the lower where it falls between two.
func ranksIn(coarse *counts, n int) (ranks []rank) {
	for _, percent := range Percentiles {
		ranks = append(ranks, coarse.find(int(float64(n-1)*(percent/100))))
	}
	return ranks
}

// fineCounts has the fine bins of each percentile's coarse bin.
type fineCounts [len(Percentiles)]counts

func (f *fineCounts) add(values []float64, ranks []rank) {
	for _, x := range values {
		key := keyOf(x) // That of NaN lies in no number's bin.
		for k, r := range ranks {
			if r.bin == key>>fineBits {
				f[k].add(key&(1<<fineBits-1), 1)
			}
		}
	}
}

func (f *fineCounts) quantiles(ranks []rank) (values []float64) {
	for k, r := range ranks {
		values = append(values, valueOf(r.bin<<fineBits|f[k].find(r.before).bin))
	}
	return values
}
