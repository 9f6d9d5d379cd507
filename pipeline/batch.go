package pipeline

import (
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/stage/scan"
)

// item is Item in pipeline.cuh: one array of a batch.
type item struct {
	array, frame gpu.Ptr
	capacity     uint64
	sealAt       uint64 // in bytes from the item; the look-back's slots follow the seal
}

const itemSize = int(unsafe.Sizeof(item{}))

// planBatch is for kernels that take each array in a row of the grid.
func planBatch(b *runner.Runner, pairs []codec.Pair, m *gpu.Module, encode, decode gpu.Launch, a tiledArguments) {
	// The items come first. Each then has its own seal and slots, at a multiple of the seal's size.
	aligned := func(size int) int { return parallel.Count(size, limits.SealSize) * limits.SealSize }
	itemsSize := aligned(len(pairs) * itemSize)
	ownSize := limits.SealSize + aligned(int(a.tiles)*scan.SlotSize)
	var items []byte
	for i, pair := range pairs {
		sealAt := itemsSize + i*ownSize - i*itemSize
		own := item{pair.Array.Ptr, pair.Frame.Ptr, uint64(pair.Frame.Size), uint64(sealAt)}
		items = append(items, raw.BytesOf(&own)...)
	}
	memory := b.Alloc(items, itemsSize+len(pairs)*ownSize).Ptr
	for first := 0; first < len(pairs); first += runner.MaxRows {
		rows := func(l gpu.Launch) runner.Task {
			l.Rows = min(len(pairs)-first, runner.MaxRows)
			return runner.Tasks{b.Launch(m, l, runner.Fields, raw.Arguments(&a))}.With(func(c runner.Call) runner.Call {
				c.Array, c.Result = memory+gpu.Ptr(first*itemSize), c.Result+gpu.Ptr(first*codec.ResultSize)
				return c
			})
		}
		b.Encoding, b.Decoding = append(b.Encoding, rows(encode)), append(b.Decoding, rows(decode))
	}
}
