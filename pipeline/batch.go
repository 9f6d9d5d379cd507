package pipeline

import (
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/stage/scan"
	"github.com/gosz/gosz/stage/tile"
)

// item is Item in pipeline.cuh: one array of a batch.
type item struct {
	array, frame gpu.Ptr
	capacity     uint64
	sealAt       uint64 // in bytes from the item; the look-back's slots follow the seal
}

const itemSize = int(unsafe.Sizeof(item{}))

// A batchPlan is the kernels that take each array in a row of the grid.
type batchPlan struct {
	encode, decode *gpu.Kernel
	arguments      tiledArguments
}

type batchKernels struct {
	batchPlan
	device *gpu.Device
	items  gpu.Buffer
	count  int
}

func (k *kernels) NewBatch(pairs []codec.Pair) (codec.BatchKernels, error) {
	if k.batch == nil {
		return nil, nil
	}
	// The items come first. Each then has its own seal and slots, at a multiple of the seal's size.
	aligned := func(size int) int { return parallel.Count(size, limits.SealSize) * limits.SealSize }
	itemsSize := aligned(len(pairs) * itemSize)
	ownSize := limits.SealSize + aligned(int(k.batch.arguments.tiles)*scan.SlotSize)
	var items []byte
	for i, pair := range pairs {
		sealAt := itemsSize + i*ownSize - i*itemSize
		own := item{pair.Array.Ptr, pair.Frame.Ptr, uint64(pair.Frame.Size), uint64(sealAt)}
		items = append(items, raw.BytesOf(&own)...)
	}
	memory, err := k.device.AllocWith(items, itemsSize+len(pairs)*ownSize)
	if err != nil {
		return nil, err
	}
	return &batchKernels{*k.batch, k.device, memory, len(pairs)}, nil
}

func (b *batchKernels) launch(kernel *gpu.Kernel, results gpu.Ptr, s gpu.Stream) error {
	for first := 0; first < b.count; first += gpu.MaxRows {
		b.arguments.array = b.items.Ptr + gpu.Ptr(first*itemSize)
		b.arguments.result = results + gpu.Ptr(first*codec.ResultSize)
		rows := min(b.count-first, gpu.MaxRows)
		err := kernel.LaunchRows(s, int(b.arguments.tiles), rows, tile.Blocks, raw.Arguments(&b.arguments)...)
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *batchKernels) Encode(results gpu.Ptr, s gpu.Stream) error {
	return b.launch(b.encode, results, s)
}

func (b *batchKernels) Decode(results gpu.Ptr, s gpu.Stream) error {
	return b.launch(b.decode, results, s)
}

func (b *batchKernels) Close() error { return b.device.Free(b.items) }
