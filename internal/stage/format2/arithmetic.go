package format2

// A chance is that of a one, in 65536ths.
const chanceBits, evenChance = 16, 1 << 15

// An arithmetic reads an arithmetic code of bits.
type arithmetic struct {
	low, high uint32 // the interval, whose first bytes differ
	code      uint32 // the place in the interval
	data      []byte // what is left
}

func newArithmetic(data []byte) arithmetic {
	b := arithmetic{high: 1<<32 - 1, data: data}
	for range 4 {
		b.shiftIn()
	}
	return b
}

// shiftIn takes zeros past the end.
func (b *arithmetic) shiftIn() {
	b.code <<= 8
	if len(b.data) > 0 {
		b.code, b.data = b.code|uint32(b.data[0]), b.data[1:]
	}
}

func (b *arithmetic) bit(chance uint32) bool {
	middle := b.low + uint32(uint64(b.high-b.low)*uint64(chance)>>chanceBits)
	isOne := b.code <= middle
	if isOne {
		b.high = middle
	} else {
		b.low = middle + 1
	}
	for (b.low^b.high)>>24 == 0 {
		b.shiftIn()
		b.low, b.high = b.low<<8, b.high<<8|0xff
	}
	return isOne
}

// rawBits reads bits of even chances.
func (b *arithmetic) rawBits(count int) (coded uint64) {
	for i := range count {
		if b.bit(evenChance) {
			coded |= 1 << i
		}
	}
	return coded
}
